// `blocks --suite`. Each combination is a job that runs this verb again with --combination.

#include <algorithm>

#include "base/dependencies.h"
#include "base/input_files.h"
#include "base/job_runner.h"
#include "base/progress.h"
#include "cli/blocks.h"
#include "cli/output.h"
#include "cpuside/blocks/suite/suite_run.h"

namespace perfcast::cli {
namespace {

using blocks::Combination;

base::Path log_of(const Combination& combination) { return file_of(combination, "log"); }

base::BatchJob job_for(const Combination& combination, const BlocksOptions& options) {
  using Method = blocks::SamplingOptions::Method;
  const blocks::SamplingOptions& sampling = options.sampling;
  std::vector<std::string> argv{std::filesystem::read_symlink("/proc/self/exe"),
                                "blocks",
                                "--suite=" + std::filesystem::absolute(options.suite).string(),
                                "--output=" + std::filesystem::absolute(options.state).string(),
                                "--combination=" + combination.name,
                                sampling.period != 0
                                    ? fmt::format("--period={}", sampling.period)
                                    : fmt::format("--frequency={}", sampling.frequency)};
  if (sampling.method != Method::best)
    argv.emplace_back(sampling.method == Method::perf ? "--method=perf" : "--method=timer");
  if (!sampling.event.empty()) argv.push_back("--event=" + sampling.event);
  if (sampling.stacks) argv.emplace_back("--call-stacks");
  if (!options.cpu.empty()) argv.push_back("--cpu=" + options.cpu);
  return {{argv}, log_of(combination), combination.timeout};
}

int run_one(const BlocksOptions& options) {
  const std::vector<Combination> one =
      blocks::read_suite(options.suite, options.state, options.combination);
  if (one.empty()) {
    base::fail<base::UsageError>("{} has no combination '{}'; its first is '{}'", options.suite,
                                 options.combination,
                                 blocks::read_suite(options.suite, options.state)[0].name);
  }
  const base::Descriptor lock = base::claim_folder(one[0].work.parent_path(), "-o");
  const blocks::Outcome outcome = run_combination(one[0], options.sampling, options.cpu);
  base::require(outcome.status == "ok", "{}: {}", outcome.status, outcome.detail);
  return 0;
}

// Marks as resumed those whose stored result holds.
std::vector<report::SuiteRun> runs_of(const std::vector<Combination>& all,
                                      const BlocksOptions& options, const std::string& context) {
  std::vector<report::SuiteRun> runs;
  std::vector<std::string> outdated;
  for (const Combination& one : all) {
    report::SuiteRun& run = runs.emplace_back(
        report::SuiteRun{.name = one.name, .knobs = one.knobs, .status = "not run"});
    const auto before = blocks::stored_outcome(file_of(one, blocks::outcome_file));
    if (options.again || !before || before->status != "ok") continue;
    const std::string why = why_outdated(*before, one, options.sampling, options.cpu, context);
    if (!why.empty()) outdated.push_back(fmt::format("{}: {}", one.name, why));
    run.resumed = why.empty() || options.stored;
    if (run.resumed) run.status = "ok";
  }
  if (!outdated.empty()) {
    say(fmt::format("{} of the stored results {} (the first is {})", outdated.size(),
                    options.stored ? "may be out of date" : "must be measured again", outdated[0]));
  }
  return runs;
}

void note_end(const base::JobEnd& end, const Combination& one, const std::string& context,
              report::SuiteRun& run) {
  run.status = end.timed_out ? "timed out" : !end.lost && end.status.ok() ? "ok" : "run failed";
  if (run.status == "ok") {
    // A later run compares the files as they are here, which may not be as on the job's node.
    const base::Path list = file_of(one, blocks::dependencies_file);
    base::store_dependencies(list, context, base::stored_files(list));
  } else if (end.timed_out) {
    run.detail = fmt::format("after {} s", one.timeout.value_or(0));
  } else if (end.lost) {
    run.detail = "its job was lost, with " + end.status.describe();
  } else if (const auto failure = blocks::stored_outcome(file_of(one, blocks::failure_file))) {
    std::tie(run.status, run.detail) = std::tie(failure->status, failure->detail);
  } else {
    run.detail = end.status.describe();
  }
}

void run_missing(const std::vector<Combination>& all, const BlocksOptions& options,
                 const std::string& context, std::vector<report::SuiteRun>& runs) {
  std::vector<size_t> waiting;
  std::vector<base::BatchJob> jobs;
  for (size_t i = 0; i < all.size(); ++i) {
    if (runs[i].resumed) continue;
    create_directories(all[i].work.parent_path());
    remove(file_of(all[i], blocks::failure_file));
    waiting.push_back(i);
    jobs.push_back(job_for(all[i], options));
  }
  base::Progress progress;
  size_t done = 0;
  base::run_jobs(
      jobs, {static_cast<unsigned>(options.runner.jobs.value_or(1)), options.runner.launcher},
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
  for (const auto& [path, opened] :
       base::stored_files(file_of(one, blocks::dependencies_file)).opened) {
    if (opened) base::note_input(path);
  }
}

}  // namespace

int run_suite(const BlocksOptions& options) {
  if (!options.combination.empty()) return run_one(options);
  const std::vector<Combination> all = blocks::read_suite(options.suite, options.state);
  const base::Descriptor lock = base::claim_folder(options.state, "-o");
  const std::string context = base::context_of(options.runner.launcher);
  std::vector<report::SuiteRun> runs = runs_of(all, options, context);
  if (!options.stored) run_missing(all, options, context, runs);

  std::vector<std::pair<std::string, blocks::Profile>> profiles;
  for (size_t i = 0; i < all.size(); ++i) {
    report::SuiteRun& run = runs[i];
    note_inputs(all[i]);
    if (run.status == "not run") {
      say(run.name + " has no stored result");
    } else if (run.status != "ok") {
      say(fmt::format("{}: {} ({}); its output is in {}", run.name, run.status, run.detail,
                      log_of(all[i]).string()));
    } else {
      const base::Path file = file_of(all[i], blocks::outcome_file);
      std::optional<blocks::Outcome> outcome = blocks::stored_outcome(file);
      base::require(outcome.has_value(), "{} is missing or damaged; run the suite again",
                    file.string());
      std::tie(run.seconds, run.samples) = std::tie(outcome->seconds, outcome->profile.samples);
      profiles.emplace_back(run.name, std::move(outcome->profile));
    }
  }
  deliver_profile(merge(profiles), options, stdout, runs);
  return profiles.size() == all.size() ? 0 : 1;
}

}  // namespace perfcast::cli
