// Runs jobs whose input and output are files, so many at a time.
#pragma once

#include <functional>
#include <optional>

#include "base/files.h"
#include "base/job.h"

namespace perfcast::base {

struct RunnerOptions {
  unsigned jobs = 1;  // at a time
  Launcher launcher;
};

struct BatchJob {
  Command command;
  Path log;                       // gets its errors, and by default its output
  std::optional<double> seconds;  // after which it is killed, with all that it has started
  Path input = "/dev/null";
  Path output;
};

struct JobEnd {
  ExitStatus status;
  bool timed_out = false;
};

// Starts them in order. Both functions are called from this thread. Throws SpawnError if one cannot
// be started.
void run_jobs(const std::vector<BatchJob>& jobs, const RunnerOptions& options,
              const std::function<void(size_t)>& started,
              const std::function<void(size_t, const JobEnd&)>& ended);

}  // namespace perfcast::base
