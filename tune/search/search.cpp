// In the genetic search, 70% of the draws change or cross tunings, 10% return to an initial
// schedule, and 20% use Polyite's five mutations and two crossovers, annealed. The random and the
// LeTSeE search have the same first generation, and then only draw at random. LeTSeE's traffic is
// estimated as the instances of the smaller statement.

#include "tune/search/search.h"

#include <fmt/format.h>

#include "base/text.h"
#include "tune/extract/jscop.h"
#include "tune/search/candidate_factory.h"
#include "tune/search/legality.h"
#include "tune/search/population_files.h"
#include "tune/search/privatise.h"

namespace perfcast::tune {
namespace {

class Search {
 public:
  Search(const SearchTask& task, RegionResult& result)
      : task_(task),
        settings_(task.settings),
        result_(result),
        factory_(task.scops, settings_, task.jscop.empty()) {}

  std::vector<Candidate> run() {
    std::vector<Configuration> imported;
    task_.scops[0].isl.allow(10 * settings_.isl_operations);
    for (const std::string& file : settings_.imports)
      std::ranges::copy(read_schedules(file, task_.scops), std::back_inserter(imported));
    std::vector<Candidate> batch = factory_.initial(
        imported, learns() ? (settings_.population + 1) / 2 : (3 * settings_.population + 3) / 4);
    std::vector<double> history;
    for (unsigned generation = settings_.first_generation; fill(batch, generation); ++generation) {
      const size_t wanted = batch.size();
      const Population added = evaluate(std::exchange(batch, {}), generation);
      if (!added.empty()) select(added, generation);
      history.push_back(best());
      if (added.size() < wanted || generation >= settings_.generations.value_or(UINT_MAX) ||
          has_converged(history))
        break;
    }
    result_.pruned = factory_.pruned;
    if (const size_t rows = factory_.fallback_rows(); rows > 0)
      result_.notes.push_back({Note::Kind::fallback_rows, rows});
    std::vector<Candidate> ranked;
    std::ranges::copy_if(evaluated_, std::back_inserter(ranked), &Candidate::works);
    std::ranges::sort(ranked, {}, &Candidate::rank);
    return ranked;
  }

 private:
  double best() const { return population_.empty() ? HUGE_VAL : population_[0]->fitness(); }

  bool has_converged(const std::vector<double>& history) const {
    return settings_.min_improvement && history.size() > settings_.window &&
           history.back() >
               history[history.size() - 1 - settings_.window] * (1 - *settings_.min_improvement);
  }

  size_t elite_size() const {
    const size_t share = std::ceil(settings_.elite_share * settings_.population);
    return std::min(population_.size(), std::clamp<size_t>(share, 1, settings_.population - 1));
  }

  bool learns() const { return settings_.method == Method::learned; }
  // A model learns sooner from small batches.
  size_t batch_size() const {
    return learns() ? (settings_.population + 2) / 3 : settings_.population - elite_size();
  }

  // The batch does not depend on the budget, so that a longer search begins as a shorter one does.
  bool fill(std::vector<Candidate>& batch, unsigned generation) {
    const size_t left = settings_.evaluations.value_or(SIZE_MAX) - evaluated_.size();
    const size_t wanted = std::min(left, batch_size());
    const std::span parents(population_.data(), elite_size());
    const double cycles = !parents.empty() ? parents[0]->estimate
                          : !batch.empty() ? batch[0].estimate
                                           : HUGE_VAL;
    Population timed;
    for (const Candidate& one : evaluated_) {
      if (std::isfinite(one.fitness())) timed.push_back(&one);
    }
    std::ranges::sort(timed, {}, &Candidate::rank);
    if (learns() && settings_.use_cost_model && wanted > 0 && !timed.empty())
      batch = factory_.learned(timed, batch_size(), generation);
    while (batch.size() < wanted) {
      const bool draw =
          (settings_.method != Method::genetic && !learns()) || parents.empty() || random_due_ >= 1;
      std::optional<Candidate> one =
          draw ? factory_.random(cycles) : factory_.child(parents, generation);
      random_due_ +=
          settings_.random_share * settings_.population / (settings_.population - elite_size());
      if (draw) random_due_ = 0;
      if (!one) break;
      batch.push_back(*one);
    }
    if (batch.size() > left) batch.resize(left);
    return !batch.empty();
  }

  // Why the candidate cannot be used. If it can, this writes its JSCOP.
  std::optional<std::string> refusal(const Candidate& one, size_t index) const try {
    one.scop->isl.allow(settings_.isl_operations);
    if (const auto violation = violation_of(one.plan, *one.scop)) return "illegal: " + *violation;
    base::replace_file(task_.state.folder() / "schedules" / fmt::format("{}.jscop", index),
                       jscop_text(one.plan, *one.scop, task_.jscop));
    return std::nullopt;
  } catch (const isl::exception&) {
    return "isl exceeded its limit on work";
  }

  // Returns those that were evaluated before time ran out.
  Population evaluate(std::vector<Candidate> batch, unsigned generation) {
    const auto done = [&](Candidate& one, const Outcome& outcome) {
      one.outcome = outcome;
      // A failure is not stored: it may be the launcher's, and it has no time that would be lost.
      if (outcome.status != Status::failed) task_.state.save(one.key, outcome);
      show(generation);
    };
    std::vector<Candidate*> open;
    for (size_t i = 0; i < batch.size(); ++i) {
      Candidate& one = batch[i];
      one.outcome = task_.state.load(one.key);
      if (settings_.always && one.outcome && one.outcome->status == Status::slow)
        one.outcome.reset();
      result_.recalled += one.outcome ? 1 : 0;
      if (one.outcome || Clock::now() >= task_.deadline) continue;
      if (const auto why = refusal(one, evaluated_.size() + i)) {
        done(one, {Status::refused, {}, *why});
      } else {
        open.push_back(&one);
      }
    }
    show(generation);
    task_.evaluator.evaluate(open, best(), task_.deadline, done);
    const size_t first = evaluated_.size();
    Population added;
    for (size_t i = 0; i < batch.size(); ++i) {
      if (!batch[i].outcome) continue;
      batch[i].index = first + i;
      added.push_back(&evaluated_.emplace_back(batch[i]));
      result_.trials.push_back({generation, batch[i].config.origin, *batch[i].outcome});
    }
    return added;
  }

  void select(const Population& added, unsigned generation) {
    population_.resize(elite_size());
    population_.insert(population_.end(), added.begin(), added.end());
    std::ranges::sort(population_, {}, &Candidate::rank);
    const auto file = [&](const std::string& prefix, const char* kind) {
      return fmt::format("{}{}.{}",
                         prefix.empty() ? (task_.state.folder() / "generation-").string() : prefix,
                         generation, kind);
    };
    task_.scops[0].isl.allow(0);
    base::replace_file(file(settings_.population_prefix, "json"),
                       generation_json(generation, population_));
    base::replace_file(file(settings_.csv_prefix, "csv"), generation_csv(population_));
  }

  void show(unsigned generation) const {
    const Seconds spent = Clock::now() - began_;
    const double done =
        std::max(spent / (task_.deadline - began_),
                 evaluated_.size() / static_cast<double>(settings_.evaluations.value_or(SIZE_MAX)));
    const bool timed = !population_.empty() && population_[0]->outcome->status == Status::timed;
    task_.progress.show(
        std::clamp(done, 0.0, 1.0),
        fmt::format("{}: generation {}, {} tried{}", result_.function, generation,
                    evaluated_.size(), timed ? ", best " + base::format_seconds(best()) : ""));
  }

  const SearchTask& task_;
  const Settings& settings_;
  RegionResult& result_;
  CandidateFactory factory_;
  std::deque<Candidate> evaluated_;
  Population population_;
  double random_due_ = 0;  // random candidates that the population is owed
  Clock::time_point began_ = Clock::now();
};

}  // namespace

Scops analyse(const base::IslContext& isl, const Nest& nest, const Sizes& sizes,
              const Settings& settings, bool privatising) {
  Scops scops;
  const auto add = [&](const std::function<std::optional<Nest>()>& make) {
    isl.allow(10 * settings.isl_operations);
    try {
      if (const std::optional<Nest> made = make()) scops.emplace_back(isl, *made, sizes).analyse();
      return true;
    } catch (const isl::exception&) {
      return false;
    } catch (const TooComplex&) {
      return false;
    }
  };
  if (!add([&] { return nest; }))
    throw TooComplex(
        "the dependences are too many to analyse; mark a part of the nest, or raise islComputeout");
  if (privatising && !add([&] { return privatise(scops[0]); }) && scops.size() > 1)
    scops.pop_back();
  return scops;
}

std::vector<Candidate> search(const SearchTask& task, RegionResult& result) {
  return Search(task, result).run();
}

}  // namespace perfcast::tune
