#include "base/job_runner.h"

#include <fcntl.h>

#include <chrono>
#include <csignal>
#include <list>
#include <thread>

#include "base/job_protocol.h"

namespace perfcast::base {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A job, through all its tries.
class Running {
 public:
  Running(size_t index, const BatchJob& job, const Launcher& launcher, const Path& supervisor)
      : index(index),
        job_(job),
        launcher_(launcher),
        supervisor_(supervisor),
        request_(fs::absolute(job.log) += ".request"),
        answer_(fs::absolute(job.log) += ".answer") {
    write_file(request_, to_cbor(JobRequest{job.seconds, job.only_writes, job.watched}));
    start();
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    process_.reset();
    std::error_code ignored;
    for (const Path& file : {request_, answer_}) fs::remove(file, ignored);
  }

  std::optional<JobEnd> poll() {
    if (!process_ && Clock::now() >= next_try_) start();
    if (!process_ || !process_->has_ended()) return std::nullopt;
    JobEnd end{.status = process_->stop(), .lost = true};
    process_.reset();
    if (const Json json = Json::from_cbor(read_file(answer_), true, false); json.is_object()) {
      const JobAnswer answer = json;
      require(answer.error.empty(), "{}", answer.error);
      end = answer.end;
    }
    // A scheduler that takes a node back may signal the job before its supervisor.
    const bool cancelled =
        !end.timed_out && (end.status.signal == SIGTERM || end.status.signal == SIGKILL);
    if (launcher_.empty() || tries_ == launcher_tries || !(end.lost || cancelled)) return end;
    next_try_ = Clock::now() + tries_ * 500ms;
    return std::nullopt;
  }

  const size_t index;

 private:
  void start() {
    ++tries_;
    constexpr int anew = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
    open_file(answer_, anew);
    const Descriptor input = open_file(job_.input, O_RDONLY);
    const Descriptor log = open_file(job_.log, anew);
    const Descriptor output = open_file(job_.output.empty() ? job_.log : job_.output, anew);
    Command command = job_.command;
    command.argv.insert(command.argv.begin(), {supervisor_, request_, answer_});
    command.descriptors = {{0, input.get()}, {1, output.get()}, {2, log.get()}};
    command.own_group = true;
    process_.emplace(command, launcher_);
  }

  const BatchJob& job_;
  const Launcher& launcher_;
  const Path& supervisor_;
  Path request_;
  Path answer_;
  unsigned tries_ = 0;
  Clock::time_point next_try_;
  std::optional<Job> process_;
};

}  // namespace

void run_jobs(const std::vector<BatchJob>& jobs, const RunnerOptions& options,
              const std::function<void(size_t)>& started,
              const std::function<void(size_t, const JobEnd&)>& ended) {
  const Path supervisor =
      options.supervisor.empty() ? install_root() / supervisor_program : options.supervisor;
  std::list<Running> running;
  for (size_t next = 0; next < jobs.size() || !running.empty();) {
    for (; next < jobs.size() && running.size() < options.jobs; ++next) {
      running.emplace_back(next, jobs[next], options.launcher, supervisor);
      started(next);
    }
    std::this_thread::sleep_for(5ms);
    running.remove_if([&](Running& one) {
      const std::optional<JobEnd> end = one.poll();
      if (end) ended(one.index, *end);
      return end.has_value();
    });
  }
}

}  // namespace perfcast::base
