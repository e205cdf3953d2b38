// Follows the memory maps of processes, and turns the addresses sampled in them into offsets in
// files. Equal stacks are kept once, so that memory does not grow with the length of a run.
#pragma once

#include <map>
#include <set>
#include <span>

#include "cpuside/blocks/sampling/samples.h"

namespace perfcast::blocks {

constexpr const char* frame_pointer_note =
    "Callers come from frame pointers, and are missing or wrong in code built without "
    "-fno-omit-frame-pointer, and where a function has not set up its frame.";

// Events must be given in the order in which they happened.
class SampleCollector {
 public:
  // `name` is as Linux gives it. The mapping replaces whatever it overlaps.
  void map(uint32_t process, uint64_t start, uint64_t size, uint64_t offset,
           const std::string& name, const std::string& build_id = "");
  void forget(uint32_t process) { processes_.erase(process); }
  void fork(uint32_t parent, uint32_t child);
  void start_thread(uint32_t process, uint32_t thread);
  void end_thread(uint32_t process, uint32_t thread);

  void add(uint32_t process, std::span<const uint64_t> stack, double weight);
  void add_in_kernel(double weight) { count({CodeLocation{object("[kernel]")}}, weight); }
  void drop_samples() { totals_.clear(); }

  // Only the objects and the samples are filled in.
  Samples samples() const;

 private:
  struct Mapping {
    uint64_t end = 0;
    CodeLocation place;  // of its start
  };
  struct Process {
    std::map<uint64_t, Mapping> mappings;  // by start
    std::set<uint32_t> threads;
  };

  uint32_t object(const std::string& path, const std::string& build_id = "");
  void count(const std::vector<CodeLocation>& stack, double weight);
  CodeLocation location_of(const Process& process, uint64_t address);

  std::map<uint32_t, Process> processes_;
  std::map<std::pair<std::string, std::string>, uint32_t> numbers_;
  std::vector<SampledObject> objects_;
  std::map<std::vector<CodeLocation>, std::pair<uint64_t, double>> totals_;  // count and weight
};

}  // namespace perfcast::blocks
