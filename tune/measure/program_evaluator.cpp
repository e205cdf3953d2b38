#include "tune/measure/program_evaluator.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/words.h"
#include "tune/codegen/code.h"
#include "tune/codegen/lower.h"

namespace perfcast::tune {
namespace {

constexpr size_t finalists = 4;
constexpr double margin = 1.03;  // the factor by which a winner must be faster

std::string failure_of(const Run& run) {
  return run.end == Run::End::failed ? run.failure
                                     : "the program did not run the nest as often as before";
}

// All of its runs but one must be faster than the original's fastest.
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

ProgramEvaluator::ProgramEvaluator(const Program& program, const Scop& plain,
                                   const Settings& settings, const Run& probe,
                                   const std::vector<std::string>& baselines)
    : program_(program), plain_(plain), settings_(settings), probe_(probe) {
  add_baseline(std::nullopt);
  for (const std::string& flags : baselines) add_baseline(flags);
}

void ProgramEvaluator::add_baseline(const std::optional<std::string>& flags) {
  const std::string name = flags.value_or("the original");
  const std::vector<std::string> words = base::split_words(flags.value_or(""));
  const std::string key =
      "baseline-" + base::hash_of(fmt::to_string(fmt::join(words, "\n"))).substr(0, 8);
  std::vector<Build> builds{{key, program_.original(), words}};
  const Clock::time_point began = Clock::now();
  program_.build(builds);
  base::require(builds[0].failure.empty(), "cannot build {}: {}", name, builds[0].failure);
  const double building = seconds_since(began);
  const Run run = program_.run({{key, key, probe_.calls}})[0];
  base::require(run.done(), "cannot time {}: {}", name, failure_of(run));
  const double running = std::max(seconds_since(began) - building, run.seconds);
  if (!flags) {
    original_ = run;
    original_seconds_ = running;
    build_seconds_ = building;
  }
  baselines_seconds_ += running;
  baselines_.emplace_back(key, Timing{flags});
}

Clock::duration ProgramEvaluator::time_for_finalists() const {
  const double set_up = original_seconds_ - original_.seconds;
  const double finalist = set_up + original_.seconds / 3;
  return ticks(settings_.repeats * (baselines_seconds_ + finalists * finalist) +
               2 * (original_seconds_ + finalist) + 8 * build_seconds_);
}

std::string ProgramEvaluator::run_name(const Candidate& candidate, int number) const {
  return fmt::format("{}-{}{}", candidate.key, number, settings_.always ? "-whole" : "");
}

Build ProgramEvaluator::build_of(const Candidate& candidate) const {
  plain_.isl.allow(settings_.isl_operations);
  const std::string code = tuned_code(candidate.plan, *candidate.scop, plain_, program_.original());
  return {candidate.key, code, openmp_flags(code)};
}

// Compares builds with strict rounding. Each run ends with the call whose input is changed.
ProgramEvaluator::Validation ProgramEvaluator::validate(const Candidate& candidate) const {
  std::vector<Build> builds{build_of(candidate), {"original", program_.original()}};
  for (Build& build : builds) {
    build.name += "-strict";
    build.perturbs = true;
    build.flags.insert(build.flags.end(), {"-fno-fast-math", "-ffp-contract=off"});
  }
  program_.build(builds);
  for (const Build& build : builds) {
    if (!build.failure.empty()) return {Status::failed, build.failure};
  }
  std::vector<Comparison> compared;
  for (const Input input : {Input::perturbed, Input::random}) {
    const auto run = [&](const Build& build, const char* ending) {
      const std::string name = fmt::format("{}-{}{}", build.name, static_cast<int>(input), ending);
      return program_.run({{build.name, name, probe_.heaviest_call, 0, input}})[0];
    };
    const Run expected = run(builds[1], "");
    if (!expected.done() || (expected.finite_values == 0 && expected.values > 0)) continue;
    const Run actual = run(builds[0], "");
    if (!actual.done()) return {Status::failed, failure_of(actual)};
    if (actual.digest == expected.digest) {
      compared.push_back({input, actual.values, actual.finite_values});
    } else if (run(builds[1], "-again").digest == expected.digest) {
      return {Status::wrong,
              fmt::format("its results differ from the original's on {}", name_of(input))};
    }
  }
  if (compared.empty())
    return {Status::failed,
            "the original's results differ from run to run, or are never finite; give the program "
            "fixed input"};
  return {Status::timed, "", compared};
}

void ProgramEvaluator::time(std::span<Candidate* const> group, double& best, const Done& done) {
  const double limit = 0.02 + (settings_.always ? 1 + 100 * original_.seconds
                                                : std::min(1.5 * original_.seconds, 2 * best));
  const auto request = [&](const Candidate* one, int number) {
    return RunRequest{one->key, run_name(*one, number), probe_.calls, limit};
  };
  std::vector<RunRequest> requests;
  for (const Candidate* one : group) requests.push_back(request(one, 0));
  const std::vector<Run> first = program_.run(requests);
  requests.clear();
  for (size_t i = 0; i < group.size(); ++i) {
    if (first[i].done() && first[i].seconds < 1.3 * best) requests.push_back(request(group[i], 1));
  }
  program_.run(requests);
  for (size_t i = 0; i < group.size(); ++i) {
    const Run& run = first[i];
    Outcome outcome{run.done() ? Status::timed : Status::slow, {run.seconds}};
    if (const auto second = program_.stored(run_name(*group[i], 1)); second && second->done())
      outcome.seconds.push_back(second->seconds);
    if (!run.done() && run.end != Run::End::late) {
      outcome = {Status::failed, {}, failure_of(run)};
    } else if (run.done() && run.digest != original_.digest &&
               (!rounds_differently_ || run.seconds < best)) {
      // The user's flags may let the compiler round differently, so strict builds decide.
      const Validation strict = validate(*group[i]);
      if (strict.status == Status::wrong) outcome = {Status::wrong, outcome.seconds, strict.detail};
      rounds_differently_ |= strict.status != Status::wrong;
    }
    if (outcome.status == Status::timed) best = std::min(best, std::ranges::min(outcome.seconds));
    done(*group[i], outcome);
  }
}

void ProgramEvaluator::evaluate(std::span<Candidate* const> candidates, double best,
                                Clock::time_point deadline, const Done& done) {
  std::vector<Build> builds;
  std::vector<Candidate*> built;
  for (Candidate* one : candidates) {
    if (Clock::now() >= deadline) return;
    try {
      builds.push_back(build_of(*one));
      built.push_back(one);
    } catch (const isl::exception&) {
      done(*one, {Status::refused, {}, "isl passed its bound on work"});
    } catch (const TooComplex& error) {
      done(*one, {Status::refused, {}, error.what()});
    }
  }
  program_.build(builds);
  std::vector<Candidate*> ready;
  for (size_t i = 0; i < builds.size(); ++i) {
    if (builds[i].failure.empty())
      ready.push_back(built[i]);
    else
      done(*built[i],
           {builds[i].timed_out ? Status::refused : Status::failed, {}, builds[i].failure});
  }
  for (size_t i = 0; i < ready.size() && Clock::now() < deadline; i += settings_.jobs)
    time(std::span(ready).subspan(i, std::min<size_t>(settings_.jobs, ready.size() - i)), best,
         done);
}

void ProgramEvaluator::choose_winner(const std::vector<Candidate>& ranked, RegionResult& result,
                                     base::Progress& progress) {
  std::vector<std::pair<std::string, Timing>> entrants = baselines_;
  std::vector<Build> missing;
  std::string names;
  for (const Candidate& one : std::span(ranked).first(std::min(ranked.size(), finalists))) {
    if (one.fitness() > 1.5 * ranked[0].fitness()) break;
    entrants.emplace_back(one.key, Timing{.schedule = one.index});
    if (!std::filesystem::exists(program_.binary(one.key))) missing.push_back(build_of(one));
  }
  program_.build(missing);
  for (const auto& [build, timing] : entrants) names += build;
  for (unsigned round = 0; round < settings_.repeats; ++round) {
    progress.show(static_cast<double>(round) / settings_.repeats,
                  result.function + ": timing the finalists");
    std::vector<RunRequest> requests;
    for (const auto& [build, timing] : entrants) {
      requests.push_back(
          {build, fmt::format("final-{}-{}-{}", base::hash_of(names).substr(0, 8), round, build),
           probe_.calls});
    }
    const std::vector<Run> runs = program_.run(requests);
    for (size_t i = 0; i < entrants.size(); ++i) {
      if (runs[i].done()) entrants[i].second.seconds.push_back(runs[i].seconds);
      if (!runs[i].done()) entrants[i].second.failure = failure_of(runs[i]);
    }
  }
  const Timing& original = entrants[0].second;
  base::require(original.failure.empty(), "cannot time the original again: {}", original.failure);
  result.original = original;
  std::multimap<double, size_t> order;
  for (size_t i = 1; i < entrants.size(); ++i) {
    Timing& timing = entrants[i].second;
    if (!timing.failure.empty()) timing.seconds.clear();
    (i < baselines_.size() ? result.baselines : result.finalists).push_back(timing);
    if (i >= baselines_.size() && !timing.seconds.empty() &&
        (settings_.always || beats(timing, original)))
      order.emplace(timing.median(), i - baselines_.size());
  }
  const bool ran = !ranked.empty() || std::ranges::any_of(result.trials, [](const Trial& trial) {
    return trial.outcome.status == Status::slow;
  });
  result.kept = ran ? KeptReason::within_noise : KeptReason::none_worked;
  for (const auto& [seconds, i] : order) {
    const Candidate& winner = ranked[i];
    const Validation validation = validate(winner);
    if (validation.status != Status::timed) {
      result.notes.push_back({Note::Kind::dropped, winner.index, validation.detail});
      result.kept = KeptReason::not_validated;
      continue;
    }
    result.kept.reset();
    result.best = result.finalists[i];
    result.code = build_of(winner).code;
    result.loops = describe(winner.plan, *winner.scop);
    result.privatised = winner.config.privatised;
    result.parallel = openmp_flags(result.code)[0] == "-fopenmp";
    result.validated = true;
    result.comparisons = validation.comparisons;
    if (program_.stored(run_name(winner, 0)).value_or(original_).digest != original_.digest)
      result.notes.push_back({Note::Kind::rounds_differently});
    return;
  }
}

}  // namespace perfcast::tune
