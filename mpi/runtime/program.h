// The interface between a `--for mpi-predict` program and its run-time library. mpi/prune/build.h
// generates the program's side.
#pragma once

#include <cstdint>
#include <string>

namespace perfcast::mpi {

// The section in which an object file carries its IR: a 64-bit size and bitcode, padded to 8 bytes.
// The linker concatenates those of all objects.
inline constexpr const char* ir_section = "perfcast_ir";

inline constexpr uint32_t max_regions = 1 << 18;
inline constexpr uint32_t regions_per_mark = 8;
inline constexpr uint32_t max_hints = 256;

// The kinds of call that move data. perfcast_needed_channels has two bits for each: the Content on
// which control flow depends. Integers are delivered in any case.
enum class Channel : uint8_t { point_to_point, broadcast, reduction, exchange };
constexpr unsigned content_shift(Channel channel) { return 2 * static_cast<unsigned>(channel); }

// Whether a hint's "file:line" names that place. The hint may omit leading folders.
inline bool is_named_by(const std::string& place, const std::string& hint) {
  return ("/" + place).ends_with("/" + hint);
}

}  // namespace perfcast::mpi

extern "C" {

// The program defines these.
int perfcast_main(int argc, char** argv, char** environment);
void perfcast_construct();
// A rank's globals start as a copy of the image, followed by zeros. The relocations are the offsets
// of pointers into the image, which must be adjusted in each copy.
extern const char perfcast_image[];
extern const uint64_t perfcast_image_bytes;
extern const uint64_t perfcast_global_bytes;
extern const uint64_t perfcast_relocations[];  // up to UINT64_MAX
extern const uint64_t perfcast_needed_channels;
extern const uint64_t perfcast_starts_threads;
// Records of four zero-terminated strings, up to an empty string:
//   "region" PLACE FUNCTION 0;  "hint" PLACE "" COUNT;  "note" PLACE SUBJECT KIND;
//   "one rank" "" WHY_SEVERAL_RANKS_CANNOT_RUN 0
extern const char perfcast_description[];

// The run-time defines these, for the rank that is running.
extern char* perfcast_globals;
extern uint8_t perfcast_pruned;
extern uint8_t perfcast_hinted;
extern uint64_t perfcast_hints[];
extern uint64_t perfcast_counts[];         // by region, since the last MPI call
extern uint8_t perfcast_marks[];           // set if a group of counts may not be all zeros
extern volatile uint32_t perfcast_region;  // where an unpruned rank is, for sampling

// The stub of each MPI function that the run-time lacks calls this.
[[noreturn]] void perfcast_lacks(const char* name);
}
