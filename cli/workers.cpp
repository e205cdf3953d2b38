#include "cli/workers.h"

#include <cstdlib>

#include "base/jobs.h"
#include "base/text.h"

namespace perfcast::cli {
namespace {

constexpr double build_limit = 1200;  // seconds

base::Job::Deadline after(double seconds) {
  return std::chrono::steady_clock::now() +
         std::chrono::milliseconds(static_cast<int64_t>(std::min(seconds, 1e9) * 1000));
}

base::Command worker_command() {
  base::Command command{.argv = {base::install_root() / "libexec/perfcast-replay"}};
  // Someone who records by hand may have exported these.
  for (const char* name : {"LD_PRELOAD", "OPENCL_LAYERS"}) {
    const char* value = std::getenv(name);
    if (value != nullptr && std::string_view(value).find("libtrace.so") != std::string_view::npos)
      command.environment[name] = "";
  }
  return command;
}

std::string why_it_stopped(base::Job& job, bool started, double limit) {
  const base::Output output = job.finish();
  if (job.timed_out()) {
    return started ? fmt::format(
                         "it was cut off after {}: it hangs, or waits for a work-item that cannot "
                         "run meanwhile; if it is only slow, raise --timeout",
                         base::format_seconds(limit))
                   : fmt::format("the replay device was still building it after {}",
                                 base::format_seconds(limit));
  }
  const std::string last_words =
      output.err.substr(output.err.size() - std::min<size_t>(output.err.size(), 300));
  return fmt::format("the replay worker died while {} it ({}){}{}",
                     started ? "running" : "building", output.status.describe(),
                     last_words.empty() ? "" : ": ", last_words);
}

}  // namespace

WorkerResults run_workers(Assignment assignment, std::span<const double> limits,
                          const std::function<void(size_t, double)>& progress) {
  WorkerResults results;
  std::vector<Answer>& answers = results.answers;
  while (!assignment.tasks.empty()) {
    base::Job job(worker_command(), encode(assignment));
    const size_t first = answers.size();
    bool started = false;
    double limit = build_limit;
    for (auto deadline = after(limit); answers.size() < limits.size();) {
      const std::optional<std::string> line = job.next_line(deadline);
      if (!line) break;
      Answer answer = decode_answer(*line);
      base::require(answer.kind != Answer::Kind::fatal, "{}", answer.text);
      if (answer.kind == Answer::Kind::progress) {
        progress(answers.size(), answer.progress);
        continue;
      }
      if (answer.kind == Answer::Kind::ready) {
        results.device = answer.text;
        started = true;
      } else {
        answers.push_back(std::move(answer));
      }
      if (answers.size() < limits.size()) {
        progress(answers.size(), 0);
        deadline = after(limit = limits[answers.size()]);
      }
    }
    if (answers.size() == limits.size()) {
      job.finish();
      break;
    }
    const trace::Verdict verdict{trace::Status::skipped, why_it_stopped(job, started, limit)};
    do {
      answers.push_back({.launch = assignment.tasks[answers.size() - first].launch});
      answers.back().launch.verdict = verdict;
    } while (!started && answers.size() < limits.size());
    assignment.tasks.erase(
        assignment.tasks.begin(),
        assignment.tasks.begin() + static_cast<ptrdiff_t>(answers.size() - first));
  }
  return results;
}

}  // namespace perfcast::cli
