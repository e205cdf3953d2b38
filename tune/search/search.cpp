#include "tune/search/search.h"

#include "base/error.h"
#include "base/text.h"
#include "tune/extract/jscop.h"
#include "tune/search/legality.h"
#include "tune/search/privatise.h"

namespace perfcast::loop {
namespace {

using Status = Outcome::Status;

class Search {
 public:
  Search(const SearchTask& task, RegionResult& result)
      : task_(task),
        settings_(task.settings),
        result_(result),
        breeder_(task.models.all(), settings_, task.jscop.empty()) {}

  std::vector<Candidate> run() {
    std::vector<Genome> imported;
    task_.models.plain().isl.allow(10 * settings_.isl_operations);
    for (const std::string& file : settings_.imports)
      std::ranges::copy(read_schedules(file, task_.models.all()), std::back_inserter(imported));
    std::vector<Candidate> batch = breeder_.starts(imported, (3 * settings_.population + 3) / 4);
    std::vector<double> history;
    for (unsigned generation = settings_.first_generation; fill(batch, generation); ++generation) {
      const bool whole = evaluate(std::exchange(batch, {}), generation);
      select(generation);
      history.push_back(best());
      if (!whole || generation >= settings_.generations.value_or(UINT_MAX) || has_settled(history))
        break;
    }
    result_.hopeless = breeder_.hopeless;
    if (const size_t rows = breeder_.bounded_rows(); rows > 0) {
      result_.notes.push_back(fmt::format(
          "{} drawn rows are the original's, because their polyhedra had too many generators.",
          rows));
    }
    std::vector<Candidate> ranked;
    for (const Candidate* one : by_fitness()) {
      if (one->works()) ranked.push_back(*one);
    }
    return ranked;
  }

 private:
  std::vector<const Candidate*> by_fitness() const {
    std::vector<const Candidate*> all;
    for (const Candidate& one : evaluated_) all.push_back(&one);
    std::ranges::sort(all, {},
                      [](const Candidate* one) { return std::pair(one->fitness(), one->index); });
    return all;
  }

  double best() const { return population_.empty() ? HUGE_VAL : population_[0]->fitness(); }

  bool has_settled(const std::vector<double>& history) const {
    return settings_.settled && history.size() > settings_.window &&
           history.back() >
               history[history.size() - 1 - settings_.window] * (1 - *settings_.settled);
  }

  size_t survivors() const {
    const size_t share = std::ceil(settings_.survivors * settings_.population);
    return std::min(population_.size(), std::clamp<size_t>(share, 1, settings_.population - 1));
  }

  // The batch does not depend on the budget, so that a longer search begins as a shorter one does.
  bool fill(std::vector<Candidate>& batch, unsigned generation) {
    const size_t left = settings_.evaluations.value_or(SIZE_MAX) - evaluated_.size();
    const size_t wanted = std::min(left, settings_.population - survivors());
    const std::span parents(population_.data(), survivors());
    const double cycles = !parents.empty() ? parents[0]->estimate
                          : !batch.empty() ? batch[0].estimate
                                           : HUGE_VAL;
    while (batch.size() < wanted) {
      const bool newcomer =
          settings_.method != Method::genetic || parents.empty() || newcomers_ >= 1;
      std::optional<Candidate> one =
          newcomer ? breeder_.random(cycles) : breeder_.child(parents, generation);
      newcomers_ +=
          settings_.newcomers * settings_.population / (settings_.population - survivors());
      if (newcomer) newcomers_ = 0;
      if (!one) break;
      batch.push_back(*one);
    }
    if (batch.size() > left) batch.resize(left);
    return !batch.empty();
  }

  // Also writes its JSCOP.
  std::optional<std::string> objection(const Candidate& one, size_t index) const try {
    one.model->isl.allow(settings_.isl_operations);
    if (const auto fault = fault_of(one.plan, *one.model)) return "illegal: " + *fault;
    base::replace_file(task_.state.folder() / "schedules" / fmt::format("{}.jscop", index),
                       jscop_text(one.plan, *one.model, task_.jscop));
    return std::nullopt;
  } catch (const isl::exception&) {
    return "isl passed its bound on work";
  }

  // False if time ran out.
  bool evaluate(std::vector<Candidate> batch, unsigned generation) {
    const auto judged = [&](Candidate& one, const Outcome& outcome) {
      one.outcome = outcome;
      // A failure may be the launcher's, and has no time that could be lost.
      if (outcome.status != Status::failed) task_.state.remember(one.key, outcome);
      show(generation);
    };
    std::vector<Candidate*> open;
    for (size_t i = 0; i < batch.size(); ++i) {
      Candidate& one = batch[i];
      one.outcome = task_.state.recall(one.key);
      if (settings_.always && one.outcome && one.outcome->status == Status::slow)
        one.outcome.reset();
      result_.recalled += one.outcome ? 1 : 0;
      if (one.outcome || Clock::now() >= task_.deadline) continue;
      if (const auto why = objection(one, evaluated_.size() + i)) {
        judged(one, {Status::refused, {}, *why});
      } else {
        open.push_back(&one);
      }
    }
    show(generation);
    task_.judge.judge(open, best(), task_.deadline, judged);
    const size_t first = evaluated_.size();
    for (size_t i = 0; i < batch.size(); ++i) {
      if (!batch[i].outcome) continue;
      batch[i].index = first + i;
      evaluated_.push_back(batch[i]);
      newest_.push_back(&evaluated_.back());
      result_.trials.push_back({generation, batch[i].genome.origin, *batch[i].outcome});
    }
    return evaluated_.size() == first + batch.size();
  }

  void select(unsigned generation) {
    if (newest_.empty()) return;
    population_.resize(survivors());
    population_.insert(population_.end(), newest_.begin(), newest_.end());
    newest_.clear();
    std::ranges::sort(population_, {},
                      [](const Candidate* one) { return std::pair(one->fitness(), one->index); });
    const auto file = [&](const std::string& prefix, const char* kind) {
      return fmt::format("{}{}.{}",
                         prefix.empty() ? (task_.state.folder() / "generation-").string() : prefix,
                         generation, kind);
    };
    task_.models.plain().isl.allow(0);
    base::replace_file(file(settings_.population_prefix, "json"),
                       generation_json(generation, population_));
    base::replace_file(file(settings_.csv_prefix, "csv"), generation_csv(population_));
  }

  void show(unsigned generation) const {
    const std::chrono::duration<double> spent = Clock::now() - began_;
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
  Breeder breeder_;
  std::deque<Candidate> evaluated_;
  std::vector<const Candidate*> population_;  // the best first
  std::vector<const Candidate*> newest_;
  double newcomers_ = 0;  // that are due
  Clock::time_point began_ = Clock::now();
};

}  // namespace

Models::Models(const base::IslContext& isl, const trace::Nest& nest, const Sizes& sizes,
               const Settings& settings, bool privatising) {
  const auto add = [&](const std::function<std::optional<trace::Nest>()>& make) {
    isl.allow(10 * settings.isl_operations);
    try {
      if (const std::optional<trace::Nest> made = make()) {
        models_.emplace_back(isl, *made, sizes).analyse();
        pointers_.push_back(&models_.back());
      }
      return true;
    } catch (const isl::exception&) {
      return false;
    } catch (const TooHard&) {
      return false;
    }
  };
  if (!add([&] { return nest; }))
    throw TooHard(
        "the dependences are too many to analyse; mark a part of the nest, or raise islComputeout");
  if (privatising) add([&] { return privatise(plain()); });
}

std::vector<Candidate> search(const SearchTask& task, RegionResult& result) {
  return Search(task, result).run();
}

}  // namespace perfcast::loop
