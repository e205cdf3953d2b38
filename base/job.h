// A job is a process that runs on this machine or through a launcher such as srun. Every verb uses
// this class: job_runner.h runs many jobs, and answering_job.h reads the answers of one.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "base/at_signal.h"
#include "base/process.h"

namespace perfcast::base {

using Launcher = std::vector<std::string>;  // put before each command

// The process is stopped when the Job is destroyed or a signal ends perfcast. If the command has
// its own process group, so are the processes that it started.
class Job {
 public:
  // Throws SpawnError.
  Job(Command command, const Launcher& launcher);
  ~Job();

  bool has_ended() const { return end_code(false) != 0; }
  // Call only one of these two, and only once.
  ExitStatus stop();
  ExitStatus wait();

 private:
  int end_code(bool block) const;
  void end();

  bool launched_;
  std::mutex ending_;
  std::atomic<pid_t> target_ = 0;  // for kill(2): negative for a group
  std::optional<Process> process_;
  std::optional<AtSignal> at_signal_;
};

}  // namespace perfcast::base
