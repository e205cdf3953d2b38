// Runs jobs whose input and output are files, a limited number at a time.
//
// The supervisor perfcast-job runs each job on the job's own node. So a timeout counts neither time
// in the launcher's queue nor a suspension, no child process stays behind, and a job that the
// launcher has lost can be told from one that has failed.
#pragma once

#include <functional>
#include <optional>

#include "base/file_watch.h"
#include "base/files.h"
#include "base/job.h"

namespace perfcast::base {

// How many times a job is submitted if the launcher keeps losing it.
inline constexpr unsigned launcher_tries = 3;
// Relative to install_root().
inline constexpr const char* supervisor_program = "libexec/perfcast-job";

struct RunnerOptions {
  unsigned jobs = 1;  // at a time
  Launcher launcher;
  Path supervisor;  // a copy of perfcast-job, for nodes that may not have perfcast
};

struct BatchJob {
  Command command;
  // Receives stderr, and stdout unless `output` is set. A launcher's nodes must share its folder.
  Path log;
  std::optional<double> seconds;  // after which it is killed, with all that it has started
  Path input = "/dev/null";
  Path output;
  Path only_writes;      // if set, writes outside this folder are private (private_files.h)
  bool watched = false;  // whether to fill in JobEnd::used
};

struct JobEnd {
  ExitStatus status;  // the launcher's, if it is lost
  bool timed_out = false;
  bool lost = false;  // the launcher lost it on every try
  UsedFiles used;
};

// Starts the jobs in order, and calls `started` and `ended` on this thread. Throws base::Error if a
// job cannot be started.
void run_jobs(const std::vector<BatchJob>& jobs, const RunnerOptions& options,
              const std::function<void(size_t)>& started,
              const std::function<void(size_t, const JobEnd&)>& ended);

}  // namespace perfcast::base
