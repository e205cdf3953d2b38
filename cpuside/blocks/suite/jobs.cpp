// `blocks --suite`. Each combination is a job that runs this verb again with --combination.

#include "base/dependencies.h"
#include "base/input_files.h"
#include "base/job_runner.h"
#include "base/messages.h"
#include "base/progress.h"
#include "cpuside/blocks/report/words.h"
#include "cpuside/blocks/suite/suite_run.h"

namespace perfcast::blocks {
namespace {

base::BatchJob job_for(const Combination& combination, const Request& request) {
  using Method = SamplingOptions::Method;
  const SamplingOptions& sampling = request.sampling;
  std::vector<std::string> argv{
      std::filesystem::read_symlink("/proc/self/exe"),
      "blocks",
      "--suite=" + std::filesystem::absolute(request.suite.file).string(),
      "--output=" + std::filesystem::absolute(request.suite.output).string(),
      "--combination=" + combination.name,
      sampling.period != 0 ? fmt::format("--period={}", sampling.period)
                           : fmt::format("--frequency={}", sampling.frequency)};
  if (sampling.method != Method::best)
    argv.emplace_back(sampling.method == Method::perf ? "--method=perf" : "--method=timer");
  if (!sampling.event.empty()) argv.push_back("--event=" + sampling.event);
  if (sampling.stacks) argv.emplace_back("--call-stacks");
  if (!request.cpu.empty()) argv.push_back("--cpu=" + request.cpu);
  return {{argv}, file_of(combination, log_file), combination.timeout};
}

Result run_one(const Request& request) {
  const std::vector<Combination> one =
      read_suite(request.suite.file, request.suite.output, request.suite.combination);
  if (one.empty()) {
    base::fail<base::UsageError>("{} has no combination '{}'; its first is '{}'",
                                 request.suite.file, request.suite.combination,
                                 read_suite(request.suite.file, request.suite.output)[0].name);
  }
  const base::Descriptor lock = base::claim_folder(one[0].work.parent_path(), "-o");
  const Outcome outcome = run_combination(one[0], request);
  base::require(outcome.status == RunStatus::ok, "{}: {}", status_words(outcome.status),
                outcome.detail);
  return {};
}

// A run is marked as resumed if its stored result is still valid.
std::vector<SuiteRun> runs_of(const std::vector<Combination>& all, const Request& request,
                              const std::string& context) {
  std::vector<SuiteRun> runs;
  std::vector<std::string> outdated;
  for (const Combination& one : all) {
    SuiteRun& run = runs.emplace_back(SuiteRun{one.name, one.knobs});
    const auto before = stored_outcome(file_of(one, outcome_file));
    if (request.suite.again || !before || before->status != RunStatus::ok) continue;
    const std::string why = why_outdated(*before, one, request, context);
    if (!why.empty()) outdated.push_back(fmt::format("{}: {}", one.name, why));
    run.resumed = why.empty() || request.suite.stored;
    if (run.resumed) run.status = RunStatus::ok;
  }
  if (!outdated.empty()) {
    base::say(fmt::format("{} of the stored results {} (the first is {})", outdated.size(),
                          request.suite.stored ? "may be out of date" : "must be measured again",
                          outdated[0]));
  }
  return runs;
}

void note_end(const base::JobEnd& end, const Combination& one, const std::string& context,
              SuiteRun& run) {
  run.status = end.timed_out                  ? RunStatus::timed_out
               : !end.lost && end.status.ok() ? RunStatus::ok
                                              : RunStatus::run_failed;
  if (run.status == RunStatus::ok) {
    // A later run compares the files as they are here, which may not be as on the job's node.
    const base::Path list = file_of(one, dependencies_file);
    base::store_dependencies(list, context, base::stored_files(list));
  } else if (end.timed_out) {
    run.detail = fmt::format("after {} s", one.timeout.value_or(0));
  } else if (end.lost) {
    run.detail = "its job was lost, with " + end.status.describe();
  } else if (const auto failure = stored_outcome(file_of(one, failure_file))) {
    std::tie(run.status, run.detail) = std::tie(failure->status, failure->detail);
  } else {
    run.detail = end.status.describe();
  }
}

void run_missing(const std::vector<Combination>& all, const Request& request,
                 const std::string& context, std::vector<SuiteRun>& runs) {
  std::vector<size_t> waiting;
  std::vector<base::BatchJob> jobs;
  for (size_t i = 0; i < all.size(); ++i) {
    if (runs[i].resumed) continue;
    create_directories(all[i].work.parent_path());
    remove(file_of(all[i], failure_file));
    waiting.push_back(i);
    jobs.push_back(job_for(all[i], request));
  }
  base::Progress progress;
  size_t done = 0;
  base::run_jobs(
      jobs, {request.suite.jobs, request.suite.launcher},
      [&](size_t job) {
        progress.show(static_cast<double>(done) / jobs.size(), runs[waiting[job]].name);
      },
      [&](size_t job, const base::JobEnd& end) {
        ++done;
        note_end(end, all[waiting[job]], context, runs[waiting[job]]);
      });
}

void note_inputs(const Combination& one) {
  base::note_input(one.source);
  // The whole folder around such a file was copied, with any earlier output of ours.
  if (one.copies && !is_directory(one.source)) return;
  for (const auto& [path, opened] : base::stored_files(file_of(one, dependencies_file)).opened) {
    if (opened) base::note_input(path);
  }
}

}  // namespace

Result run_suite(const Request& request) {
  if (!request.suite.combination.empty()) return run_one(request);
  const std::vector<Combination> all = read_suite(request.suite.file, request.suite.output);
  const base::Descriptor lock = base::claim_folder(request.suite.output, "-o");
  const std::string context = base::context_of(request.suite.launcher);
  std::vector<SuiteRun> runs = runs_of(all, request, context);
  if (!request.suite.stored) run_missing(all, request, context, runs);

  std::vector<std::pair<std::string, Profile>> profiles;
  for (size_t i = 0; i < all.size(); ++i) {
    SuiteRun& run = runs[i];
    note_inputs(all[i]);
    if (run.status == RunStatus::not_run) {
      base::say(run.name + " has no stored result");
    } else if (run.status != RunStatus::ok) {
      base::say(fmt::format("{}: {} ({}); its output is in {}", run.name, status_words(run.status),
                            run.detail, file_of(all[i], log_file).string()));
    } else {
      const base::Path file = file_of(all[i], outcome_file);
      std::optional<Outcome> outcome = stored_outcome(file);
      base::require(outcome.has_value(), "{} is missing or damaged; run the suite again",
                    file.string());
      std::tie(run.seconds, run.samples) = std::tie(outcome->seconds, outcome->profile.samples);
      profiles.emplace_back(run.name, std::move(outcome->profile));
    }
  }
  return {merge(profiles), std::move(runs)};
}

}  // namespace perfcast::blocks
