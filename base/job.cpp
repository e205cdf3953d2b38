#include "base/job.h"

#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

namespace perfcast::base {

Job::Job(Command command, const Launcher& launcher) : launched_(!launcher.empty()) {
  command.argv.insert(command.argv.begin(), launcher.begin(), launcher.end());
  // From the terminal, srun would take a first SIGINT as a question about its tasks.
  command.own_group |= launched_;
  at_signal_.emplace([this] { end(); });
  process_.emplace(command);
  target_ = command.own_group ? -process_->id() : process_->id();
}

Job::~Job() {
  if (at_signal_) stop();
}

// Returns one of waitid's CLD_ codes, or 0. The process is not reaped, so its id cannot be reused.
int Job::end_code(bool block) const {
  siginfo_t info{};
  while (::waitid(P_PID, std::abs(target_), &info, WEXITED | WNOWAIT | (block ? 0 : WNOHANG)) !=
         0) {
    if (errno != EINTR) return CLD_EXITED;
  }
  return info.si_pid != 0 ? info.si_code : 0;
}

// Sends SIGTERM first, so that a launcher can cancel its remote tasks. A launcher that the signal
// kills may be a wrapper script, whose srun still needs the grace period.
void Job::end() {
  const std::scoped_lock lock(ending_);
  if (target_ == 0) return;
  if (!has_ended()) {
    ::kill(target_, SIGTERM);
    for (int tries = 0; tries < 200 && (launched_ ? end_code(false) != CLD_EXITED : !has_ended());
         ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  ::kill(target_, SIGKILL);
}

ExitStatus Job::stop() {
  end();
  at_signal_.reset();
  return process_->wait();
}

ExitStatus Job::wait() {
  end_code(true);
  return stop();
}

}  // namespace perfcast::base
