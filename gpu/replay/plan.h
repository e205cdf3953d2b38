// Matches a recorded launch to its compiled kernel. The plan gives each region's simulated address,
// its offset in replay's memory, and the kernel's control words.
#pragma once

#include <vector>

#include "gpu/replay/pointers.h"
#include "trace/kernel/stream.h"

namespace perfcast::replay {

struct Plan {
  trace::LaunchLayout layout;
  bool local_size_assumed = false;
  // No group can affect what another does, so they may run at the same time.
  bool independent_groups = true;

  std::vector<uint64_t> words;           // the control words of trace/kernel/abi.h
  std::vector<uint64_t> memory_offsets;  // for each of the launch's Memories
  std::vector<std::pair<uint64_t, std::vector<uint8_t>>> constants;  // offset and content
  uint64_t bytes = 0;                                                // all of those together
  PointerMap svm_pointers;
};

// Throws base::Error if the recorded arguments or range do not suit the kernel.
Plan plan_launch(const trace::Launch& launch, const trace::Kernel& kernel);

inline uint64_t round_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace perfcast::replay
