#include "base/job_runner.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <list>
#include <thread>

namespace perfcast::base {
namespace {

using Clock = std::chrono::steady_clock;

volatile std::sig_atomic_t interruption = 0;

// Jobs have process groups of their own, which the terminal's signals do not reach. So those are
// held back until the jobs have been ended.
class Interruptions {
 public:
  Interruptions() {
    for (size_t i = 0; i < signals.size(); ++i) {
      before_[i] = std::signal(signals[i], [](int signal) { interruption = signal; });
      if (before_[i] == SIG_IGN) std::signal(signals[i], SIG_IGN);  // as under nohup
    }
  }
  ~Interruptions() {
    for (size_t i = 0; i < signals.size(); ++i) std::signal(signals[i], before_[i]);
    if (interruption != 0) std::raise(interruption);
  }

 private:
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};
  std::array<void (*)(int), signals.size()> before_{};
};

class Running {
 public:
  Running(size_t index, const Command& command) : index(index), process_(command) {}
  ~Running() {
    if (process_.id() != 0) stop();
  }

  bool has_ended() const {
    siginfo_t info{};
    return ::waitid(P_PID, process_.id(), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
  }
  bool is_late(const BatchJob& job) const {
    return job.seconds && Clock::now() - start_ > std::chrono::duration<double>(*job.seconds);
  }

  // Gently at first, so that a launcher can cancel what it has started elsewhere.
  ExitStatus stop() {
    if (!has_ended()) ::kill(-process_.id(), SIGTERM);
    for (int tries = 0; tries < 200 && !has_ended(); ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    ::kill(-process_.id(), SIGKILL);
    return process_.wait();
  }

  size_t index;

 private:
  Process process_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

void run_jobs(const std::vector<BatchJob>& jobs, const RunnerOptions& options,
              const std::function<void(size_t)>& started,
              const std::function<void(size_t, const JobEnd&)>& ended) {
  const Interruptions interruptions;
  std::list<Running> running;
  for (size_t next = 0; (next < jobs.size() || !running.empty()) && interruption == 0;) {
    for (; next < jobs.size() && running.size() < options.jobs; ++next) {
      const BatchJob& job = jobs[next];
      constexpr int anew = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
      const Descriptor input = open_file(job.input, O_RDONLY);
      const Descriptor log = open_file(job.log, anew);
      const Descriptor output = open_file(job.output.empty() ? job.log : job.output, anew);
      Command command = job.command;
      command.argv.insert(command.argv.begin(), options.launcher.begin(), options.launcher.end());
      command.descriptors = {{0, input.get()}, {1, output.get()}, {2, log.get()}};
      command.own_group = true;
      running.emplace_back(next, command);
      started(next);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    running.remove_if([&](Running& job) {
      const bool late = !job.has_ended() && job.is_late(jobs[job.index]);
      if (!late && !job.has_ended()) return false;
      ended(job.index, {job.stop(), late});
      return true;
    });
  }
}

}  // namespace perfcast::base
