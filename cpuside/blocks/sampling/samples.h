// Where a program's threads were when they were sampled, whatever did the sampling.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfcast::blocks {

// Time that was not sampled is given to this object, so that the other weights stay true.
inline constexpr const char* not_sampled = "[not sampled]";

struct SampledObject {
  // A file, or for code in no file one of "[kernel]", "[vdso]", "[anonymous]", "[unknown]".
  std::string path;
  std::string build_id;     // in hexadecimal, if known; a file with another id is not used
  bool by_address = false;  // its offsets are addresses, as a disassembler shows them
};

struct CodeLocation {
  uint32_t object = 0;
  uint64_t offset = 0;  // into the file

  auto operator<=>(const CodeLocation&) const = default;
};

// Equal samples may be given as one.
struct Sample {
  std::vector<CodeLocation> stack;  // the sampled instruction, then any return addresses
  uint64_t count = 1;
  double weight = 1;  // the events or the time that they stand for together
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
