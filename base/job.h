// An independent piece of work, as a process: on this machine, or through a launcher such as srun.
// Every verb's jobs start and end here. job_runner.h runs many; answering_job.h listens to one.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "base/at_signal.h"
#include "base/process.h"

namespace perfcast::base {

using Launcher = std::vector<std::string>;  // put before each command

// It does not outlive its owner, nor a signal that ends perfcast. Where the command has a process
// group of its own, neither does what it has started.
class Job {
 public:
  // Throws SpawnError.
  Job(Command command, const Launcher& launcher);
  ~Job();

  bool has_ended() const { return end_code(false) != 0; }
  // Only one of these may be called, and once.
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
