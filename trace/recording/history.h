// What the event log tells of the order in which each process used its memory.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "trace/recording/recording.h"

namespace perfcast::trace {

struct History {
  // The events from the process's start up to the first that is lost or whose order is uncertain.
  std::vector<const Event*> events;
  bool complete = false;  // the process did nothing after them
};

// Keyed by process. The events point into the recording.
std::map<uint32_t, History> histories_of(const Recording& recording);

// For each launch, an upper bound on the bytes that its process uses from the launch's start until
// the same kernel runs on the same buffers again, or the process ends. A cache of that size keeps
// what the launch wrote.
std::vector<uint64_t> footprints_of(const Recording& recording);

}  // namespace perfcast::trace
