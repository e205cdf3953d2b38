#include "tune/measure/bench.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "tune/codegen/code.h"
#include "tune/codegen/lower.h"

namespace perfcast::loop {
namespace {

using Status = Outcome::Status;

constexpr size_t finalists = 4;
constexpr double margin = 1.03;  // by which a winner must be faster

std::string failure_of(const Run& run) {
  return run.end.empty() ? run.failure : "the program did not run the nest as often as before";
}

// All its runs but one must be faster than the original's fastest.
bool beats(const Timing& timing, const Timing& original) {
  const int spared = timing.seconds.size() > 2 ? 1 : 0;
  const double bar = std::ranges::min(original.seconds) / margin;
  return std::ranges::count_if(timing.seconds, [&](double run) { return run >= bar; }) <= spared;
}

}  // namespace

std::vector<std::string> openmp_flags(const std::string& code) {
  const bool parallel = code.find("#pragma omp parallel") != std::string::npos;
  return {parallel ? "-fopenmp" : "-fopenmp-simd"};
}

Bench::Bench(const Program& program, const Model& plain, const Settings& settings, const Run& probe)
    : program_(program), plain_(plain), settings_(settings), probe_(probe) {}

void Bench::add_baseline(const std::string& name, const std::vector<std::string>& flags) {
  const std::string key =
      "baseline-" + base::hash_of(fmt::to_string(fmt::join(flags, "\n"))).substr(0, 8);
  std::vector<Build> builds{{key, program_.original(), flags}};
  const Clock::time_point began = Clock::now();
  program_.build(builds);
  base::require(builds[0].failure.empty(), "cannot build {}: {}", name, builds[0].failure);
  const Clock::time_point built = Clock::now();
  const Run run = program_.run({{key, key, probe_.calls}})[0];
  base::require(run.end == "done", "cannot time {}: {}", name, failure_of(run));
  const auto round = std::max<Clock::duration>(
      Clock::now() - built,
      std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(run.seconds)));
  if (baselines_.empty()) {
    original_ = run;
    original_round_ = round;
    building_ = built - began;
  }
  baseline_round_ += round;
  baselines_.emplace_back(key, Timing{name});
}

Clock::duration Bench::reserve() const {
  using Seconds = std::chrono::duration<double>;
  const Seconds around = original_round_ - Seconds(original_.seconds);
  const Seconds finalist = around + Seconds(original_.seconds / 3);
  return std::chrono::duration_cast<Clock::duration>(
      settings_.repeats * (baseline_round_ + finalists * finalist) +
      2 * (original_round_ + finalist) + 8 * building_);
}

Build Bench::build_of(const Candidate& candidate) const {
  plain_.isl.allow(settings_.isl_operations);
  const std::string code =
      tuned_code(candidate.plan, *candidate.model, plain_, program_.original());
  return {candidate.key, code, openmp_flags(code)};
}

// In builds that round as the source says. The program ends with the call whose input is changed.
Bench::Comparison Bench::compare(const Candidate& candidate) const {
  std::vector<Build> builds{build_of(candidate), {"original", program_.original()}};
  for (Build& build : builds) {
    build.name += "-strict";
    build.shakes = true;
    build.flags.insert(build.flags.end(), {"-fno-fast-math", "-ffp-contract=off"});
  }
  program_.build(builds);
  for (const Build& build : builds) {
    if (!build.failure.empty()) return {Status::failed, build.failure};
  }
  std::vector<std::string> compared;
  for (const auto& [data, words] : {std::pair(Request::Data::nudged, "the program's data, nudged"),
                                    std::pair(Request::Data::replaced, "random data")}) {
    const auto run = [&, kind = data](const Build& build, const char* ending) {
      const std::string name = fmt::format("{}-{}{}", build.name, static_cast<int>(kind), ending);
      return program_.run({{build.name, name, probe_.heaviest_call, 0, kind}})[0];
    };
    const Run expected = run(builds[1], "");
    if (expected.end != "done" || (expected.finite_values == 0 && expected.values > 0)) continue;
    const Run actual = run(builds[0], "");
    if (actual.end != "done") return {Status::failed, failure_of(actual)};
    if (actual.digest == expected.digest) {
      compared.push_back(fmt::format("{} finite values of {} on {}",
                                     base::with_commas(actual.finite_values),
                                     base::with_commas(actual.values), words));
    } else if (run(builds[1], "-again").digest == expected.digest) {
      return {Status::wrong, fmt::format("its results differ from the original's on {}", words)};
    }
  }
  if (compared.empty())
    return {Status::failed,
            "the original's results differ from run to run, or are never finite; give the program "
            "fixed input"};
  return {Status::timed, fmt::to_string(fmt::join(compared, ", and "))};
}

void Bench::time(std::span<Candidate* const> group, double& best,
                 const std::function<void(Candidate&, const Outcome&)>& judged) {
  const double limit = 0.02 + (settings_.always ? 1 + 100 * original_.seconds
                                                : std::min(1.5 * original_.seconds, 2 * best));
  const auto request = [&](const Candidate* one, int number) {
    return Request{one->key,
                   fmt::format("{}-{}{}", one->key, number, settings_.always ? "-whole" : ""),
                   probe_.calls, limit};
  };
  std::vector<Request> requests;
  for (const Candidate* one : group) requests.push_back(request(one, 0));
  const std::vector<Run> first = program_.run(requests);
  requests.clear();
  for (size_t i = 0; i < group.size(); ++i) {
    if (first[i].end == "done" && first[i].seconds < 1.3 * best)
      requests.push_back(request(group[i], 1));
  }
  program_.run(requests);
  for (size_t i = 0; i < group.size(); ++i) {
    Outcome outcome{first[i].end == "late" ? Status::slow : Status::timed, {first[i].seconds}};
    if (const auto second = program_.recall(request(group[i], 1).run);
        second && second->end == "done")
      outcome.seconds.push_back(second->seconds);
    if (first[i].end != "done" && first[i].end != "late") {
      outcome = {Status::failed, {}, failure_of(first[i])};
    } else if (first[i].end == "done" && first[i].digest != original_.digest &&
               (!rounds_otherwise_ || first[i].seconds < best)) {
      // The user's flags may let the compiler round differently, so strict builds decide.
      const Comparison strict = compare(*group[i]);
      if (strict.status == Status::wrong) outcome = {Status::wrong, outcome.seconds, strict.words};
      rounds_otherwise_ |= strict.status != Status::wrong;
    }
    if (outcome.status == Status::timed) best = std::min(best, std::ranges::min(outcome.seconds));
    judged(*group[i], outcome);
  }
}

void Bench::judge(std::span<Candidate* const> candidates, double best, Clock::time_point deadline,
                  const std::function<void(Candidate&, const Outcome&)>& judged) {
  std::vector<Build> builds;
  std::vector<Candidate*> built;
  for (Candidate* one : candidates) {
    if (Clock::now() >= deadline) return;
    try {
      builds.push_back(build_of(*one));
      built.push_back(one);
    } catch (const isl::exception&) {
      judged(*one, {Status::refused, {}, "isl passed its bound on work"});
    } catch (const TooHard& error) {
      judged(*one, {Status::refused, {}, error.what()});
    }
  }
  program_.build(builds);
  std::vector<Candidate*> ready;
  for (size_t i = 0; i < builds.size(); ++i) {
    if (builds[i].failure.empty())
      ready.push_back(built[i]);
    else
      judged(*built[i],
             {builds[i].timed_out ? Status::refused : Status::failed, {}, builds[i].failure});
  }
  for (size_t i = 0; i < ready.size() && Clock::now() < deadline; i += settings_.jobs)
    time(std::span(ready).subspan(i, std::min<size_t>(settings_.jobs, ready.size() - i)), best,
         judged);
}

void Bench::final(const std::vector<Candidate>& ranked, RegionResult& result,
                  const std::function<void(double)>& progress) {
  std::vector<std::pair<std::string, Timing>> field = baselines_;
  std::vector<Build> missing;
  std::string names;
  for (const Candidate& one : std::span(ranked).first(std::min(ranked.size(), finalists))) {
    if (one.fitness() > 1.5 * ranked[0].fitness()) break;
    field.emplace_back(one.key, Timing{fmt::format("schedule {}", one.index)});
    if (!std::filesystem::exists(program_.binary(one.key))) missing.push_back(build_of(one));
  }
  program_.build(missing);
  for (const auto& [build, timing] : field) names += build;
  for (unsigned round = 0; round < settings_.repeats; ++round) {
    progress(static_cast<double>(round) / settings_.repeats);
    std::vector<Request> requests;
    for (const auto& [build, timing] : field) {
      requests.push_back(
          {build, fmt::format("final-{}-{}-{}", base::hash_of(names).substr(0, 8), round, build),
           probe_.calls});
    }
    const std::vector<Run> runs = program_.run(requests);
    for (size_t i = 0; i < field.size(); ++i) {
      if (runs[i].end == "done") field[i].second.seconds.push_back(runs[i].seconds);
      if (runs[i].end != "done") field[i].second.failure = failure_of(runs[i]);
    }
  }
  const Timing& original = field[0].second;
  base::require(original.failure.empty(), "cannot time the original again: {}", original.failure);
  result.original = original;
  std::multimap<double, size_t> order;
  for (size_t i = 1; i < field.size(); ++i) {
    Timing& timing = field[i].second;
    if (!timing.failure.empty()) timing.seconds.clear();
    (i < baselines_.size() ? result.baselines : result.finalists).push_back(timing);
    if (i >= baselines_.size() && !timing.seconds.empty() &&
        (settings_.always || beats(timing, original)))
      order.emplace(timing.median(), i - baselines_.size());
  }
  const bool ran = !ranked.empty() || std::ranges::any_of(result.trials, [](const Trial& trial) {
    return trial.outcome.status == Status::slow;
  });
  result.kept = ran ? "no candidate was faster by more than the noise" : "no candidate worked";
  for (const auto& [seconds, i] : order) {
    const Comparison comparison = compare(ranked[i]);
    if (comparison.status != Status::timed) {
      result.notes.push_back(
          fmt::format("Schedule {} was dropped: {}.", ranked[i].index, comparison.words));
      result.kept = "no faster candidate could be shown to give the same results";
      continue;
    }
    result.kept.clear();
    result.best = result.finalists[i];
    result.code = build_of(ranked[i]).code;
    result.loops = describe(ranked[i].plan, *ranked[i].model);
    if (ranked[i].genome.privatised)
      result.loops.emplace_back("with private copies of its scratch variables");
    result.parallel = openmp_flags(result.code)[0] == "-fopenmp";
    result.validated = true;
    result.validation = comparison.words;
    if (program_.recall(ranked[i].key + (settings_.always ? "-0-whole" : "-0"))
            .value_or(original_)
            .digest != original_.digest) {
      result.notes.emplace_back(
          "The comparison used -ffp-contract=off and no -ffast-math. With your flags the results "
          "differ: the compiler rounds the new loops otherwise, or the input changes between "
          "runs.");
    }
    return;
  }
}

}  // namespace perfcast::loop
