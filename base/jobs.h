// A worker process that answers in lines, and is cut off when it takes too long over one.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/files.h"
#include "base/process.h"

namespace perfcast::base {

class Job {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // The worker reads `input` on stdin and answers on stdout. Its stderr is kept for `finish`.
  Job(Command command, std::string_view input);

  // Empty once the worker has ended, or has been killed for missing the deadline.
  std::optional<std::string> next_line(Deadline deadline);
  bool timed_out() const { return timed_out_; }
  // Waits for the worker. `out` is empty.
  Output finish();

 private:
  Descriptor errors_;
  Descriptor answers_;
  std::optional<Process> process_;
  std::string pending_;
  bool timed_out_ = false;
};

}  // namespace perfcast::base
