#include "tune/search/breeder.h"

#include "base/error.h"
#include "tune/search/estimate.h"

namespace perfcast::loop {
namespace {

constexpr double hopeless_factor = 2;
constexpr unsigned long_fit = 500;
constexpr unsigned short_fit = 80;
constexpr int tries = 24;

}  // namespace

Breeder::Breeder(std::span<const Model* const> models, const Settings& settings, bool unroll)
    : models_(models), settings_(settings), unroll_(unroll), dice_(settings.seed) {
  for (const Model* model : models) samplers_.emplace_back(model->space, settings.sampling, dice_);
}

size_t Breeder::bounded_rows() const {
  size_t count = 0;
  for (const Sampler& one : samplers_) count += one.bounded;
  return count;
}

std::optional<Candidate> Breeder::candidate(const Genome& genome) const try {
  Candidate result{genome, models_[genome.privatised ? 1 : 0]};
  for (Tuning& tuning : result.genome.tunings) {
    tuning.simd &= unroll_;
    if (!unroll_) tuning.jam.fill(0);
  }
  const Space& space = result.model->space;
  result.plan = plan_of(tree_of(genome, space), result.genome.tunings, space, settings_.threads);
  result.key =
      base::hash_of(identity_of(result.plan) + (genome.privatised ? "+" : "")).substr(0, 16);
  result.estimate = estimate(result.plan, space, settings_.threads);
  return result;
} catch (const TooHard&) {
  return std::nullopt;
}

// Climbs the estimate from a random start, or from the genome's own tunings.
std::optional<Genome> Breeder::fit(Genome genome, unsigned steps) {
  const Space& space = sampler(genome).space;
  if (genome.tunings.empty()) {
    Tuning tuning{.apart = dice_.chance(0.6) ? 0 : most_loops,
                  .split = static_cast<Tuning::Split>(dice_.below(3)),
                  .parallel = true,
                  .wavefront = true,
                  .simd = true};
    tuning.tile.fill(dice_.pick(std::array{0U, 32U, 64U, 128U}));
    genome.tunings.assign(space.statements(), tuning);
  }
  std::map<std::vector<unsigned>, Tree> trees;
  const auto cost = [&](Genome& one) {
    std::vector<unsigned> cuts;
    for (Tuning& tuning : one.tunings) {
      cuts.push_back(tuning.apart);
      if (!unroll_) tuning.jam.fill(0);
    }
    if (!trees.contains(cuts)) trees.emplace(cuts, tree_of(one, space));
    return estimate(plan_of(trees.at(cuts), one.tunings, space, settings_.threads), space,
                    settings_.threads);
  };
  double lowest = cost(genome);
  Genome next = genome;
  for (unsigned step = 0; step < steps && settings_.estimate; ++step) {
    next.tunings = genome.tunings;
    for (int changes = dice_.between(1, 3); changes > 0; --changes) retune(next, space, dice_);
    // A change must earn its place, because each makes the code longer.
    if (const double cycles = cost(next); cycles < 0.998 * lowest) {
      lowest = cycles;
      genome.tunings = next.tunings;
    }
  }
  return genome;
}

std::vector<Candidate> Breeder::starts(const std::vector<Genome>& imported, size_t count) {
  std::vector<Candidate> chosen;
  const auto take = [&](const std::optional<Candidate>& one) {
    if (one && seen_.insert(one->key).second) chosen.push_back(*one);
  };
  for (Genome genome : imported) {
    genome.rows = sampler(genome).finish(genome.rows);
    take(candidate(genome.tunings.empty() ? *fit(genome, long_fit) : genome));
  }
  count += chosen.size();
  std::set<std::string> trees;
  for (const Model* model : models_) {
    std::vector<Rows> schedules = isl_schedules(*model, settings_.isl_operations);
    schedules.emplace(schedules.begin(), model->space.original.begin(),
                      model->space.original.end());
    for (const Rows& rows : schedules) {
      Genome genome{.tunings = std::vector<Tuning>(model->statements.size()),
                    .privatised = model != models_[0],
                    .origin = &rows == schedules.data() ? "original" : "isl"};
      try {
        genome.rows = sampler(genome).finish(rows);
      } catch (const TooHard&) {
        continue;
      }
      const std::optional<Candidate> plain = candidate(genome);
      genome.tunings.clear();
      if (plain && trees.insert(plain->key).second) seeds_.push_back(genome);
    }
  }
  // A schedule's further fits rank lower, so that the first generation is varied.
  std::vector<std::vector<Candidate>> fits;
  const size_t statements = models_[0]->statements.size();
  for (const Genome& seed : seeds_) {
    std::vector<Candidate>& own = fits.emplace_back();
    for (size_t i = 0; i < std::clamp<size_t>(32 / statements, 2, 6); ++i) {
      if (const auto one = candidate(*fit(seed, long_fit))) own.push_back(*one);
    }
    std::ranges::sort(own, {},
                      [](const Candidate& one) { return std::tie(one.estimate, one.key); });
  }
  std::multimap<double, const Candidate*> ranked;
  for (const std::vector<Candidate>& own : fits) {
    for (size_t i = 0; i < own.size(); ++i)
      ranked.emplace(own[i].estimate * (1 + 0.4 * i), &own[i]);
  }
  for (const auto& [rank, one] : ranked) {
    if (chosen.size() < count) take(*one);
  }
  return chosen;
}

// Where every try looks hopeless, the best of them is taken: the estimate may be wrong.
std::optional<Candidate> Breeder::promising(
    const std::function<std::optional<Genome>(double&)>& make) {
  std::optional<Candidate> best;
  size_t fresh = 0;
  for (int attempt = 0; attempt < 10 * tries && fresh < tries; ++attempt) {
    double cycles = HUGE_VAL;
    std::optional<Candidate> one;
    try {
      if (const std::optional<Genome> genome = make(cycles)) one = candidate(*genome);
    } catch (const TooHard&) {
      continue;
    }
    if (!one || seen_.contains(one->key)) continue;
    ++fresh;
    const bool good = !settings_.estimate || one->estimate <= hopeless_factor * cycles;
    if (good || !best || one->estimate < best->estimate) best = one;
    if (good) break;
  }
  if (best) seen_.insert(best->key);
  hopeless += fresh - (best ? 1 : 0);
  return best;
}

std::optional<Candidate> Breeder::random(double cycles) {
  const Model& plain = *models_[0];
  return promising([&](double& bar) -> std::optional<Genome> {
    bar = cycles;
    Genome genome{.origin = "random"};
    if (settings_.method != Method::letsee) {
      genome.privatised = dice_.below(models_.size()) == 1;
      genome.rows = sampler(genome).schedule();
      return fit(genome, short_fit);
    }
    plain.isl.allow(10 * settings_.isl_operations);
    try {
      if (!region_) region_ = std::make_unique<BoundedRegion>(plain);
      genome.rows = sampler(genome).finish(region_->draw(dice_));
    } catch (const isl::exception&) {
      base::fail("the nest is too large for --search letsee; use genetic or random");
    }
    genome.origin = "letsee";
    return fit(genome, short_fit);
  });
}

std::optional<Genome> Breeder::mutant(const Genome& parent, const Genome& other,
                                      unsigned generation) {
  Genome genome = parent;
  Sampler& own = sampler(genome);
  const double choice = dice_.share();
  if (choice < 0.6) {
    genome.origin = "tuning mutation";
    do retune(genome, own.space, dice_);
    while (dice_.chance(0.45));
    return genome;
  }
  if (choice < 0.7) {
    genome.origin = "tuning crossover";
    for (size_t s = 0; s < genome.tunings.size(); ++s) {
      if (dice_.chance(0.5)) genome.tunings[s] = other.tunings[s];
    }
    return genome;
  }
  if (choice < 0.8 && !seeds_.empty()) {
    genome = dice_.pick(seeds_);
    if (dice_.chance(0.5)) genome.tunings = parent.tunings;
    return fit(genome, genome.tunings.empty() ? long_fit : short_fit);
  }
  const auto kind = static_cast<Operator>(dice_.chance(0.5) ? dice_.below(5) : 5 + dice_.below(2));
  if (settings_.disabled.contains(kind)) return std::nullopt;
  const std::optional<Rows> rows =
      offspring(kind, parent.rows, other.privatised == parent.privatised ? other.rows : parent.rows,
                annealed(settings_, generation), settings_, own);
  if (!rows || std::ranges::equal(*rows, parent.rows, {}, &Row::coefficients, &Row::coefficients))
    return std::nullopt;
  genome.rows = *rows;
  genome.origin = name_of(kind);
  return fit(genome, short_fit);
}

// `parents` are in the order of their fitness, and the first are chosen more often.
std::optional<Candidate> Breeder::child(std::span<const Candidate* const> parents,
                                        unsigned generation) {
  return promising([&](double& bar) {
    const uint32_t first = dice_.below(parents.size());
    const Candidate& parent = *parents[dice_.below(first + 1)];
    bar = parent.estimate * 0.75;
    return mutant(parent.genome, dice_.pick(parents)->genome, generation);
  });
}

}  // namespace perfcast::loop
