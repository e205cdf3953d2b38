// `blocks --suite`. Each combination is a job that runs this verb again with --combination.

#include <algorithm>

#include "base/job_runner.h"
#include "base/progress.h"
#include "cli/blocks.h"
#include "cli/output.h"
#include "cpuside/blocks/suite_run.h"

namespace perfcast::cli {
namespace {

using blocks::Combination;

base::Path log_of(const Combination& combination) { return combination.work.parent_path() / "log"; }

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

int run_one(const std::vector<Combination>& all, const BlocksOptions& options) {
  const auto one = std::ranges::find(all, options.combination, &Combination::name);
  base::require<base::UsageError>(one != all.end(), "{} has no combination '{}'; its first is '{}'",
                                  options.suite, options.combination, all[0].name);
  run_combination(*one, options.sampling, options.cpu);
  const blocks::Outcome outcome = stored_outcome(*one).value();
  base::require(outcome.status == "ok", "{}: {}", outcome.status, outcome.detail);
  return 0;
}

}  // namespace

int run_suite(const BlocksOptions& options) {
  const std::vector<Combination> all = blocks::read_suite(options.suite, options.state);
  if (!options.combination.empty()) return run_one(all, options);
  const base::Descriptor lock = base::claim_folder(options.state, "-o");
  std::vector<report::SuiteRun> runs;
  std::vector<size_t> waiting;
  std::vector<base::BatchJob> jobs;
  for (const Combination& one : all) {
    const std::optional<blocks::Outcome> before = stored_outcome(one);
    const bool resumed = !options.again && before && before->status == "ok" &&
                         before->key == key_of(one, options.sampling, options.cpu);
    runs.push_back(
        {.name = one.name, .knobs = one.knobs, .status = "run failed", .resumed = resumed});
    if (resumed) continue;
    create_directories(one.work.parent_path());
    remove(outcome_file(one));
    waiting.push_back(runs.size() - 1);
    jobs.push_back(job_for(one, options));
  }
  {
    base::Progress progress;
    size_t done = 0;
    base::run_jobs(
        jobs, {static_cast<unsigned>(options.runner.jobs.value_or(1)), options.runner.launcher},
        [&](size_t job) {
          progress.show(static_cast<double>(done) / jobs.size(), runs[waiting[job]].name);
        },
        [&](size_t job, const base::JobEnd& end) {
          ++done;
          report::SuiteRun& run = runs[waiting[job]];
          if (end.timed_out) {
            run.status = "timed out";
            remove(outcome_file(all[waiting[job]]));  // it would only say how it was stopped
          }
          run.detail =
              end.timed_out ? fmt::format("after {} s", *jobs[job].seconds) : end.status.describe();
        });
  }

  std::vector<std::pair<std::string, blocks::Profile>> profiles;
  for (size_t i = 0; i < all.size(); ++i) {
    report::SuiteRun& run = runs[i];
    if (std::optional<blocks::Outcome> outcome = stored_outcome(all[i])) {
      std::tie(run.status, run.detail, run.seconds, run.samples) =
          std::tie(outcome->status, outcome->detail, outcome->seconds, outcome->profile.samples);
      if (run.status == "ok") profiles.emplace_back(run.name, std::move(outcome->profile));
    }
    if (run.status != "ok")
      say(fmt::format("{}: {} ({}); its output is in {}", run.name, run.status, run.detail,
                      log_of(all[i]).string()));
  }
  deliver_profile(merge(profiles), options, stdout, runs);
  return profiles.size() == all.size() ? 0 : 1;
}

}  // namespace perfcast::cli
