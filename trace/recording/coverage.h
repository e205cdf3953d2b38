// Which of an app's launches each recorded one stands for, and which have none to stand for them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trace/recording/recording.h"

namespace perfcast::trace {

struct Unrepresented {
  enum class Reason : uint8_t {
    not_chosen,    // by record's -k, -s and -c
    not_recorded,  // the recorder could not, or had taken enough of that kernel
    slower,        // than the recorded launches with the same arguments
    faster
  };
  std::string kernel;
  Reason reason = Reason::not_recorded;
  uint64_t launches = 0;
  // Their times are no accident of a busy machine, and the user did not choose to leave them out.
  bool leaves_result_partial = false;
};

struct Coverage {
  struct Entry {
    uint64_t workload = 0;   // packed
    uint64_t launches = 1;   // of that workload in the app, recorded or not
    bool redundant = false;  // a probe that did the same work as a launch before it
  };
  std::vector<Entry> launches;  // as Recording::launches
  std::vector<Unrepresented> unrepresented;
};

// `work` has each launch's number of operations, or a negative one where that is not known.
// Workloads that the recorder told apart by their times are joined again if their work is equal.
Coverage coverage_of(const Recording& recording, const std::vector<double>& work);

}  // namespace perfcast::trace
