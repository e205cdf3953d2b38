// Where a program's threads were when they were sampled, whatever did the sampling.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfcast::blocks {

// The object that stands for time of which there are no samples, so that the others' weights stay
// true.
inline constexpr const char* not_sampled = "[not sampled]";

struct SampledObject {
  // A file; or in brackets what has none: "[kernel]", "[vdso]", "[anonymous]", "[unknown]".
  std::string path;
  std::string build_id;     // in hexadecimal, if known; a file with another is not used
  bool by_address = false;  // its places are addresses as a disassembler shows them
};

struct Place {
  uint32_t object = 0;
  uint64_t offset = 0;  // into the file

  auto operator<=>(const Place&) const = default;
};

// Equal samples may be given as one.
struct Sample {
  std::vector<Place> stack;  // the sampled instruction, then any return addresses
  uint64_t count = 1;
  double weight = 1;  // of all of them: events, or time
};

struct Samples {
  std::string method;  // "perf", "timer", "perf.data" or "list"
  std::string event;   // "cycles", "cpu-clock"
  std::vector<SampledObject> objects;
  std::vector<Sample> samples;
  std::vector<std::string> notes;  // how they were taken, and what was lost; whole sentences

  void add_unsampled(double weight) {
    objects.push_back({not_sampled});
    samples.push_back({{{static_cast<uint32_t>(objects.size() - 1)}}, 0, weight});
  }
};

}  // namespace perfcast::blocks
