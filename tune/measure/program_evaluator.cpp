#include "tune/measure/program_evaluator.h"

#include <fmt/ranges.h>

#include <future>

#include "base/error.h"
#include "base/hash.h"
#include "base/thread_team.h"
#include "base/words.h"
#include "tune/codegen/code.h"
#include "tune/codegen/lower.h"

namespace perfcast::tune {
namespace {

constexpr size_t finalists = 4;
constexpr double margin = 1.03;       // the factor by which a winner must be faster
constexpr double clear_margin = 1.5;  // with this, one run of a slow program is enough
constexpr double slow_seconds = 1;
// isl gets this long for a candidate's loops, or four times as long until one has worked.
constexpr Seconds generation_time(3);
// Instances of a nest's statements in a harness. See reduced_sizes.
constexpr double repeated_instances = 2e8;
constexpr double most_instances = 4e9;
constexpr double validated_instances = 2e8;

std::string failure_of(const Run& run) {
  return run.end == Run::End::failed ? run.failure
                                     : "the program did not run the nest as often as before";
}

bool is_parallel(const LoopPlan& plan) {
  return (plan.loop && plan.loop->parallel) || std::ranges::any_of(plan.children, is_parallel);
}

// All of its runs but one must be faster than the original's fastest.
bool beats(const Timing& timing, const Timing& original) {
  const int spared = timing.seconds.size() > 2 ? 1 : 0;
  const double bar = std::ranges::min(original.seconds) / margin;
  return std::ranges::count_if(timing.seconds, [&](double run) { return run >= bar; }) <= spared;
}

}  // namespace

std::vector<std::string> openmp_flags(bool parallel) {
  return {parallel ? "-fopenmp" : "-fopenmp-simd"};
}

ProgramEvaluator::ProgramEvaluator(const Program& program, const Scop& plain,
                                   const Settings& settings, const Run& probe,
                                   const std::vector<std::string>& baselines, RegionResult& result)
    : program_(program),
      plain_(plain),
      settings_(settings),
      probe_(probe),
      in_program_{.calls = probe.calls, .chosen_call = probe.chosen_call},
      search_(in_program_),
      digest_(probe.digest) {
  add_baseline(std::nullopt);
  for (const std::string& flags : baselines) add_baseline(flags);
  if (const std::optional<std::string> obstacle = open_harness()) {
    result.notes.push_back({Note::Kind::no_harness, 0, *obstacle});
    return;
  }
  std::string reduced;
  for (size_t p = 0; p < search_.sizes.size(); ++p) {
    if (search_.sizes[p] != plain.sizes.typical[p])
      reduced += fmt::format("{}{} = {}", reduced.empty() ? ", with " : " and ",
                             plain.nest.parameters[p].text, search_.sizes[p]);
  }
  result.notes.push_back({Note::Kind::in_harness, probe.chosen_call, reduced});
}

void ProgramEvaluator::add_baseline(const std::optional<std::string>& flags) {
  const std::vector<std::string> words = base::split_words(flags.value_or(""));
  const std::string key =
      "baseline-" + base::hash_of(fmt::to_string(fmt::join(words, "\n"))).substr(0, 8);
  std::vector<Build> builds{{key, program_.original(), words}};
  const Clock::time_point began = Clock::now();
  program_.build(builds);
  base::require(builds[0].failure.empty(), "cannot build {}: {}", flags.value_or("the original"),
                builds[0].failure);
  if (!flags) build_seconds_ = seconds_since(began);
  baselines_.push_back({key, {flags}});
}

// A nest that the program calls often is repeated for some milliseconds.
ProgramEvaluator::Stage ProgramEvaluator::harness_at(const TrialSizes& sizes) const {
  const double once = probe_.chosen_seconds * sizes.share;
  const auto calls =
      static_cast<uint64_t>(std::clamp(0.03 / once, 1.0, std::min(1e3, 1.0 * probe_.calls)));
  return {true, sizes.values, calls, 1, probe_.seconds / (once * calls)};
}

// Returns the reason if there can be none.
std::optional<std::string> ProgramEvaluator::open_harness() try {
  if (!program_.has_harness()) return "its data is over 2 GB, or is not in plain arrays";
  plain_.isl.allow(10 * settings_.isl_operations);
  const Stage stage = harness_at(reduced_sizes(plain_, repeated_instances, most_instances));
  std::vector<Build> builds{original_in(stage)};
  program_.build(builds);
  if (!builds[0].failure.empty()) return "its statements do not compile outside your file";
  const Run run = stage.sizes == plain_.sizes.typical
                      ? probe_
                      : program_.run({stage.request("original", "original")})[0];
  if (run.calls == 0) return "it does not run outside your program";
  search_ = stage;
  digest_ = run.digest;
  return std::nullopt;
} catch (const isl::exception&) {
  return "it is too much work for isl";
}

bool ProgramEvaluator::has_slow_runs() const {
  return search_.in_harness && program_.probe_seconds() > slow_seconds;
}

Clock::duration ProgramEvaluator::time_for_finalists() const {
  const double whole = program_.probe_seconds();
  const double finalist = std::max(0.0, whole - probe_.seconds) + probe_.seconds / 4;
  if (has_slow_runs())
    return ticks((baselines_.size() - 1) * whole + finalist + probe_.seconds / 4 + 3 +
                 4 * build_seconds_);
  return ticks(settings_.repeats * (baselines_.size() * whole + finalists * finalist) +
               2 * (whole + finalist) + 8 * build_seconds_);
}

std::string ProgramEvaluator::run_name(const Candidate& candidate, int number) const {
  return fmt::format("{}-{}{}", candidate.key, number, settings_.always ? "-whole" : "");
}

Build ProgramEvaluator::build_of(const Candidate& candidate, const Stage& stage) const {
  const std::string name = stage.name_of(candidate.key);
  if (!codes_.contains(name)) codes_[name] = generate(candidate, stage, std::nullopt);
  return {name, codes_.at(name), openmp_flags(is_parallel(candidate.plan)), stage.in_harness};
}

// It has an isl context of its own, so several threads may call it.
std::string ProgramEvaluator::generate(const Candidate& candidate, const Stage& stage,
                                       std::optional<Seconds> patience) const {
  const base::IslContext isl;
  const Scop plain(isl, plain_.nest, plain_.sizes);
  Scop scop(isl, candidate.scop->nest, plain_.sizes);
  scop.space = candidate.scop->space;
  isl.allow(settings_.isl_operations * (stage.in_harness == search_.in_harness ? 1 : 2));
  std::future<std::string> code = std::async(std::launch::async, [&] {
    return tuned_code(candidate.plan, scop, plain,
                      stage.in_harness ? std::nullopt : std::optional(program_.original()));
  });
  if (patience && code.wait_for(*patience) == std::future_status::timeout)
    isl_ctx_abort(isl.get().get());
  return code.get();
}

Build ProgramEvaluator::original_in(const Stage& stage) const {
  if (!stage.in_harness) return {"original", program_.original()};
  plain_.isl.allow(settings_.isl_operations);
  return {stage.name_of("original"), reference_code(plain_), {}, true};
}

// Compares builds with strict rounding. Each run ends with the call whose input is changed.
ProgramEvaluator::Validation ProgramEvaluator::validate(const Candidate& candidate,
                                                        const Stage& stage) const {
  std::vector<Build> builds{build_of(candidate, stage), original_in(stage)};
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
      const std::string name = fmt::format("{}-{}-{}{}", build.name, fmt::join(stage.sizes, "x"),
                                           static_cast<int>(input), ending);
      return program_.run({{build.name, base::hash_of(name), stage.chosen_call, stage.chosen_call,
                            stage.sizes, 0, input}})[0];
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
  const double scale = search_.scale;
  const double limit = settings_.always ? scale + 100 * probe_.seconds
                                        : 0.02 * scale + std::min(1.5 * probe_.seconds, 2 * best);
  const auto request = [&](const Candidate* one, int number) {
    return search_.request(one->key, run_name(*one, number), limit);
  };
  std::vector<RunRequest> requests;
  for (const Candidate* one : group) requests.push_back(request(one, 0));
  const std::vector<Run> first = program_.run(requests);
  requests.clear();
  for (size_t i = 0; i < group.size(); ++i) {
    if (first[i].done() && scale * first[i].seconds < 1.2 * best)
      requests.push_back(request(group[i], 1));
  }
  program_.run(requests);
  for (size_t i = 0; i < group.size(); ++i) {
    const Run& run = first[i];
    Outcome outcome{run.done() ? Status::timed : Status::slow, {scale * run.seconds}};
    if (const auto second = program_.stored(request(group[i], 1).name); second && second->done())
      outcome.seconds.push_back(scale * second->seconds);
    if (!run.done() && run.end != Run::End::late) {
      outcome = {Status::failed, {}, failure_of(run)};
    } else if (run.done() && run.digest != digest_ &&
               (!rounds_differently_ || scale * run.seconds < best)) {
      // The user's flags may let the compiler round differently, so strict builds decide.
      const Validation strict = validate(*group[i], search_);
      if (strict.status == Status::wrong) outcome = {Status::wrong, outcome.seconds, strict.detail};
      rounds_differently_ |= strict.status != Status::wrong;
    }
    if (outcome.status == Status::timed) best = std::min(best, std::ranges::min(outcome.seconds));
    done(*group[i], outcome);
  }
}

void ProgramEvaluator::evaluate(std::span<Candidate* const> candidates, double best,
                                Clock::time_point deadline, const Done& done) {
  if (Clock::now() >= deadline) return;
  std::vector<std::string> codes(candidates.size());
  std::vector<std::string> refusals(candidates.size());
  base::ThreadTeam(base::available_processors())
      .for_each(candidates.size(), [&](size_t i, unsigned) {
        try {
          codes[i] =
              generate(*candidates[i], search_, generation_time * (std::isfinite(best) ? 1 : 4));
        } catch (const isl::exception&) {
          refusals[i] = "isl exceeded its limit on work";
        } catch (const TooComplex& error) {
          refusals[i] = error.what();
        }
      });
  std::vector<Build> builds;
  std::vector<Candidate*> built;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (codes[i].empty()) {
      done(*candidates[i], {Status::refused, {}, refusals[i]});
      continue;
    }
    codes_[search_.name_of(candidates[i]->key)] = codes[i];
    builds.push_back(build_of(*candidates[i], search_));
    built.push_back(candidates[i]);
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

void ProgramEvaluator::time_in_turn(std::vector<Entrant>& entrants, const Stage& stage,
                                    const std::function<bool(unsigned)>& goes_on) const {
  std::string names;
  for (const Entrant& one : entrants) names += one.key;
  for (unsigned round = 0; round < settings_.repeats && goes_on(round); ++round) {
    std::vector<RunRequest> requests;
    std::vector<Entrant*> running;
    for (Entrant& one : entrants) {
      if (one.timing.seconds.size() > round) continue;
      running.push_back(&one);
      requests.push_back(stage.request(
          one.key,
          fmt::format("final-{}-{}-{}", base::hash_of(names).substr(0, 8), round, one.key)));
    }
    const std::vector<Run> runs = program_.run(requests);
    for (size_t i = 0; i < runs.size(); ++i) {
      running[i]->digest = runs[i].digest;
      if (runs[i].done()) running[i]->timing.seconds.push_back(runs[i].seconds);
      if (!runs[i].done()) running[i]->timing.failure = failure_of(runs[i]);
    }
  }
}

// If the program is slow, the harness chooses one of them.
std::vector<const Candidate*> ProgramEvaluator::finalists_of(
    const std::vector<Candidate>& ranked) const {
  std::vector<const Candidate*> best;
  for (const Candidate& one : std::span(ranked).first(std::min(ranked.size(), finalists))) {
    if (one.fitness() <= (has_slow_runs() ? 1.1 : 1.5) * ranked[0].fitness()) best.push_back(&one);
  }
  const auto build_missing = [&](const Stage& stage) {
    std::vector<Build> missing;
    for (const Candidate* one : best) {
      if (!std::filesystem::exists(program_.binary(stage.name_of(one->key))))
        missing.push_back(build_of(*one, stage));
    }
    program_.build(missing);
  };
  if (has_slow_runs() && best.size() > 1) {
    build_missing(search_);
    std::vector<Entrant> entrants;
    for (const Candidate* one : best) entrants.push_back({one->key});
    time_in_turn(entrants, search_, [](unsigned round) { return round < 3; });
    best = {best[std::ranges::min_element(entrants, {},
                                          [](const Entrant& one) {
                                            return one.timing.failure.empty() ? one.timing.median()
                                                                              : HUGE_VAL;
                                          }) -
                 entrants.begin()]};
  }
  build_missing(in_program_);
  return best;
}

void ProgramEvaluator::choose_winner(const std::vector<Candidate>& ranked, RegionResult& result,
                                     base::Progress& progress) {
  progress.show(result.function + ": timing the finalists");
  const std::vector<const Candidate*> best = finalists_of(ranked);
  std::vector<Entrant> entrants = baselines_;
  for (const Candidate* one : best) entrants.push_back({one->key, {.schedule = one->index}});
  if (has_slow_runs()) entrants[0].timing.seconds = {probe_.seconds};
  time_in_turn(entrants, in_program_, [&](unsigned round) {
    const std::vector<double>& last = entrants.back().timing.seconds;
    return round == 0 || !has_slow_runs() ||
           (!best.empty() && !last.empty() && clear_margin * last[0] > probe_.seconds);
  });
  const Timing& original = entrants[0].timing;
  base::require(original.failure.empty(), "cannot time the original again: {}", original.failure);
  result.original = original;
  std::multimap<double, size_t> order;
  for (size_t i = 1; i < entrants.size(); ++i) {
    Timing& timing = entrants[i].timing;
    if (!timing.failure.empty()) timing.seconds.clear();
    (i < baselines_.size() ? result.baselines : result.finalists).push_back(timing);
    if (i >= baselines_.size() && !timing.seconds.empty() &&
        (settings_.always || beats(timing, original)))
      order.emplace(timing.median(), i - baselines_.size());
  }
  const bool ran = !ranked.empty() || std::ranges::any_of(result.trials, [](const Trial& trial) {
    return trial.outcome.status == Status::slow;
  });
  const bool all_failed =
      !best.empty() &&
      std::ranges::all_of(result.finalists, [](const Timing& one) { return one.seconds.empty(); });
  result.kept = ran && !all_failed ? KeptReason::within_noise : KeptReason::none_worked;
  for (const auto& [seconds, i] : order) {
    const Candidate& winner = *best[i];
    const bool agrees = entrants[baselines_.size() + i].digest == probe_.digest;
    plain_.isl.allow(10 * settings_.isl_operations);
    const Validation validation = validate(
        winner, agrees && has_slow_runs()
                    ? harness_at(reduced_sizes(plain_, validated_instances, validated_instances))
                    : in_program_);
    if (validation.status != Status::timed) {
      result.notes.push_back({Note::Kind::dropped, winner.index, validation.detail});
      result.kept = KeptReason::not_validated;
      continue;
    }
    result.kept.reset();
    result.best = result.finalists[i];
    result.code = build_of(winner, in_program_).code;
    result.loops = describe(winner.plan, *winner.scop);
    result.privatised = winner.config.privatised;
    result.parallel = is_parallel(winner.plan);
    result.validated = true;
    result.comparisons = validation.comparisons;
    if (!agrees) result.notes.push_back({Note::Kind::rounds_differently});
    return;
  }
}

}  // namespace perfcast::tune
