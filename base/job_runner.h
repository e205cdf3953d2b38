// Runs jobs whose input and output are files, so many at a time.
//
// Each runs under the program perfcast-job, which is where the job is. So its timeout counts
// neither a launcher's queue nor a suspension, nothing that it starts stays behind, and a job that
// the launcher has lost is told from one that has failed.
#pragma once

#include <functional>
#include <optional>

#include "base/file_watch.h"
#include "base/files.h"
#include "base/job.h"

namespace perfcast::base {

// How often a job is given to a launcher that loses it.
inline constexpr unsigned launcher_tries = 3;
// Below install_root().
inline constexpr const char* supervisor_program = "libexec/perfcast-job";

struct RunnerOptions {
  unsigned jobs = 1;  // at a time
  Launcher launcher;
  Path supervisor;  // a copy of perfcast-job, for nodes that may not have perfcast
};

struct BatchJob {
  Command command;
  // Gets its errors, and by default its output. A launcher's nodes must share its folder.
  Path log;
  std::optional<double> seconds;  // after which it is killed, with all that it has started
  Path input = "/dev/null";
  Path output;
  Path only_writes;      // if set, its changes to any other folder are private (private_files.h)
  bool watched = false;  // for JobEnd::used
};

struct JobEnd {
  ExitStatus status;  // the launcher's, if it is lost
  bool timed_out = false;
  bool lost = false;  // in every try
  UsedFiles used;
};

// Starts them in order. Both functions are called from this thread. Throws base::Error if one
// cannot be started.
void run_jobs(const std::vector<BatchJob>& jobs, const RunnerOptions& options,
              const std::function<void(size_t)>& started,
              const std::function<void(size_t, const JobEnd&)>& ended);

}  // namespace perfcast::base
