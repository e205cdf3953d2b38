// The log that the timer's library writes for perfcast. All processes append to one file, a record
// with each write, so a crash loses nothing. A mapping comes before any sample in it.
#pragma once

#include <cstdint>

namespace perfcast::blocks::sampler {

constexpr const char* file_variable = "PERFCAST_SAMPLER_FILE";
constexpr const char* period_variable = "PERFCAST_SAMPLER_PERIOD";  // in nanoseconds
constexpr const char* depth_variable = "PERFCAST_SAMPLER_DEPTH";    // of a stack
constexpr uint32_t deepest_stack = 64;

enum class Kind : uint8_t {
  start = 1,  // of a program; nothing follows
  mapping,    // a Mapping follows, then its name
  sample,     // a word follows for the periods that it stands for, then one for each address
};

struct Header {
  uint32_t process;
  uint16_t size;  // of what follows
  Kind kind;
};

struct Mapping {
  uint64_t start;
  uint64_t end;
  uint64_t offset;
};

}  // namespace perfcast::blocks::sampler
