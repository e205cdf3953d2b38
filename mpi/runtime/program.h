// Where a `--for mpi-predict` program and its run-time meet. mpi/prune/build.h makes the other side.
#pragma once

#include <cstdint>

namespace perfcast::instrument {

inline constexpr uint32_t most_regions = 1 << 18;
inline constexpr uint32_t regions_per_mark = 8;
inline constexpr uint32_t most_hints = 256;

// Where payloads travel. Each has two bits, for the Content on which control depends there.
// Integers are delivered even if none does.
enum class Channel : uint8_t { point_to_point, broadcast, reduction, exchange };
constexpr unsigned content_shift(Channel channel) { return 2 * static_cast<unsigned>(channel); }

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
extern const uint64_t perfcast_relocations[];  // up to UINT64_MAX
extern const uint64_t perfcast_needed_channels;
extern const uint64_t perfcast_starts_threads;
// Records of three strings, each ended by a zero, up to an empty one:
//   "region" FUNCTION PLACE;  "hint" PLACE COUNT;  "assumption", "kept", "not modelled" or
//   "one rank" (why it cannot be several) PLACE TEXT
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
