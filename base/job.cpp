#include "base/job.h"

#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

namespace perfcast::base {

Job::Job(Command command, const Launcher& launcher) {
  command.argv.insert(command.argv.begin(), launcher.begin(), launcher.end());
  // From the terminal, srun would take a first SIGINT as a question about its tasks.
  command.own_group |= !launcher.empty();
  at_signal_.emplace([this] { end(); });
  process_.emplace(command);
  target_ = command.own_group ? -process_->id() : process_->id();
}

Job::~Job() {
  if (at_signal_) stop();
}

// The process is not collected, so that its number stays its own.
bool Job::wait_for_end(bool block) const {
  siginfo_t info{};
  while (::waitid(P_PID, std::abs(target_), &info, WEXITED | WNOWAIT | (block ? 0 : WNOHANG)) !=
         0) {
    if (errno != EINTR) return true;
  }
  return info.si_pid != 0;
}

// Gently at first, so that a launcher can cancel what it has started elsewhere.
void Job::end() const {
  if (target_ == 0) return;
  if (!has_ended()) ::kill(target_, SIGTERM);
  for (int tries = 0; tries < 200 && !has_ended(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  ::kill(target_, SIGKILL);
}

ExitStatus Job::stop() {
  end();
  at_signal_.reset();
  return process_->wait();
}

ExitStatus Job::wait() {
  wait_for_end(true);
  return stop();
}

}  // namespace perfcast::base
