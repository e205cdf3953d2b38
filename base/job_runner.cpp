#include "base/job_runner.h"

#include <fcntl.h>

#include <chrono>
#include <list>
#include <thread>

namespace perfcast::base {
namespace {

using Clock = std::chrono::steady_clock;

struct Running {
  Running(size_t index, const Command& command, const Launcher& launcher)
      : index(index), job(command, launcher) {}

  size_t index;
  Job job;
  Clock::time_point start = Clock::now();
};

}  // namespace

void run_jobs(const std::vector<BatchJob>& jobs, const RunnerOptions& options,
              const std::function<void(size_t)>& started,
              const std::function<void(size_t, const JobEnd&)>& ended) {
  std::list<Running> running;
  for (size_t next = 0; next < jobs.size() || !running.empty();) {
    for (; next < jobs.size() && running.size() < options.jobs; ++next) {
      const BatchJob& job = jobs[next];
      constexpr int anew = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
      const Descriptor input = open_file(job.input, O_RDONLY);
      const Descriptor log = open_file(job.log, anew);
      const Descriptor output = open_file(job.output.empty() ? job.log : job.output, anew);
      Command command = job.command;
      command.descriptors = {{0, input.get()}, {1, output.get()}, {2, log.get()}};
      command.own_group = true;
      running.emplace_back(next, command, options.launcher);
      started(next);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    running.remove_if([&](Running& one) {
      const std::optional<double>& limit = jobs[one.index].seconds;
      const bool late = !one.job.has_ended() && limit &&
                        Clock::now() - one.start > std::chrono::duration<double>(*limit);
      if (!late && !one.job.has_ended()) return false;
      ended(one.index, {one.job.stop(), late});
      return true;
    });
  }
}

}  // namespace perfcast::base
