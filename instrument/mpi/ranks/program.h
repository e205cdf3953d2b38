// Where a `--for mpi-predict` program and its run-time meet. mpi/build.h makes the other side.
#pragma once

#include <cstdint>

namespace perfcast::instrument {

inline constexpr uint32_t most_regions = 1 << 18;
inline constexpr uint32_t regions_per_mark = 8;
inline constexpr uint32_t most_hints = 256;

// Where floating-point payloads travel. Integers are always delivered.
enum class Channel : uint8_t { point_to_point, broadcast, reduction, exchange };
inline constexpr unsigned channels = 4;

}  // namespace perfcast::instrument

extern "C" {

// The program defines these.
int perfcast_main(int argc, char** argv, char** environment);
void perfcast_construct();
// A rank's globals start as the image, and then zeros. The words at the relocations' offsets point
// into the image.
extern const char perfcast_image[];
extern const uint64_t perfcast_image_bytes;
extern const uint64_t perfcast_global_bytes;
extern const uint64_t perfcast_relocations[];    // up to UINT64_MAX
extern const uint64_t perfcast_needed_channels;  // a bit for each
// Records of three strings, each ended by a zero, up to an empty one:
//   "region" FUNCTION PLACE;  "hint" PLACE COUNT;  "assumption", "kept" or "not modelled" PLACE
//   TEXT
extern const char perfcast_description[];

// The run-time defines these, for the rank that is running.
extern char* perfcast_globals;
extern uint8_t perfcast_pruned;
extern uint8_t perfcast_hinted;
extern uint64_t perfcast_hints[];
extern uint64_t perfcast_counts[];         // by region, since the last MPI call
extern uint8_t perfcast_marks[];           // set where one of so many counts is not zero
extern volatile uint32_t perfcast_region;  // of an unpruned rank

// In place of each MPI function that the run-time lacks.
[[noreturn]] void perfcast_lacks(const char* name);
}
