// Samples a launch whose groups are long. One wave stands for all. If its loops can be cut, it runs
// with two limits on them, and the difference shows what an iteration does once it is steady.
//
// Four whole groups from all over the launch give the loops' real lengths. If even the cut wave is
// too long, only some SMs run it. Where a wave's data overflows L2, later groups fall out of step,
// so DRAM's interval reaches up to one read for each row of groups.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/thread_team.h"
#include "sched/warp/sampling/scaling.h"
#include "sched/warp/target.h"

namespace perfcast::sched {
namespace {

constexpr double cache_allowance = 0.04;
constexpr double fewer_sms_allowance = 0.5;
// So that half of a cut loop passes over several lines, even if it reads a word at a time.
constexpr double fewest_accesses_per_lane = 128;
// A wave may take this many times the effort before only some SMs are simulated.
constexpr double overrun = 2.5;

using SiteCounts = std::vector<double>;

// Runs groups to their end with no simulation, and counts each one's accesses at each site.
std::vector<SiteCounts> probe(const LongLaunch& launch, const std::vector<uint64_t>& groups,
                              uint64_t loop_limit) {
  base::ThreadTeam team(
      launch.source.parallel() ? std::min<size_t>(launch.options.threads, groups.size()) : 1);
  const uint32_t quota = trace::choose_quota(launch.layout.lanes(), team.size());
  launch.source.limit_loops(loop_limit);
  launch.source.start(team.size(), quota);
  std::vector<SiteCounts> probes(groups.size());
  team.for_each(groups.size(), [&](size_t i, unsigned thread) {
    std::vector<uint64_t> counts(launch.kernel.sites.size());
    const std::vector<uint32_t> quotas(launch.layout.lanes(groups[i]), quota);
    const std::unique_ptr<trace::GroupCursor> cursor = launch.source.open(groups[i]);
    for (bool finished = false; !finished;) {
      const trace::Chunk chunk = cursor->advance(quotas, thread);
      count_by_site(chunk, counts);
      finished = chunk.all_finished();
    }
    probes[i].assign(counts.begin(), counts.end());
  });
  launch.source.limit_loops(UINT64_MAX);
  return probes;
}

// The middle wave, from the start of a row. Groups that affect each other must begin with the
// first.
Stretch chosen_wave(const LongLaunch& launch, uint64_t groups) {
  const uint64_t first = launch.source.parallel() ? (launch.layout.groups() - groups) / 2 : 0;
  return {first - first % launch.layout.group_counts()[0], groups};
}

// The wave's counts, as they would be if its loops had run to their ends.
class Extrapolation {
 public:
  Extrapolation(const LongLaunch& launch, Counts shorter, Counts longer)
      : launch_(launch),
        shorter_(std::move(shorter)),
        longer_(std::move(longer)),
        made_(launch.kernel.sites.size()),
        added_(made_.size()) {
    for (size_t ref = 0; ref < longer_.size(); ++ref) {
      made_[site_of(ref)] += records_of(longer_[ref]);
      added_[site_of(ref)] += records_of(longer_[ref]) - records_of(shorter_[ref]);
    }
  }

  // `group` is a typical whole group. Each further access does what those of the second half did.
  Counts for_groups_like(const SiteCounts& group, uint64_t wave) const {
    Counts counts;
    for (size_t ref = 0; ref < longer_.size(); ++ref) {
      const uint32_t site = site_of(ref);
      const double halves =
          added_[site] > 0 ? (group[site] * wave - made_[site]) / added_[site] : 0;
      counts.push_back(weighted_sum({{1 + halves, longer_[ref]}, {-halves, shorter_[ref]}}));
    }
    return counts;
  }

 private:
  static double records_of(const Traffic& traffic) {
    return 1.0 * traffic.accesses + traffic.marks;
  }
  uint32_t site_of(size_t ref) const { return launch_.kernel.refs[ref].site; }

  const LongLaunch& launch_;
  Counts shorter_;
  Counts longer_;
  SiteCounts made_;   // by the wave with the longer loops
  SiteCounts added_;  // of those, in the loops' second halves
};

// Whole groups from all over the launch tell how long its loops are, and how much that varies.
Counts extend_loops(const LongLaunch& launch, const Extrapolation& loops, uint64_t wave,
                    Estimate& estimate) {
  const uint64_t all = launch.layout.groups();
  const uint64_t count = std::min<uint64_t>(all, 4);
  std::vector<uint64_t> groups;
  const trace::Index3 grid = launch.layout.group_counts();
  for (uint64_t i = 0; i < count; ++i) {
    const auto middle = [&](uint64_t size, uint64_t part) {
      return size * (2 * part + 1) / (2 * count);
    };
    const uint64_t spread = middle(all / grid[0], i) * grid[0] +
                            middle(grid[0], grid[0] == all ? i : (2 * i + 1 + i / 2) % count);
    groups.push_back(launch.source.parallel() && count < all ? spread : i);
  }
  const std::vector<SiteCounts> probes = probe(launch, groups, UINT64_MAX);
  estimate.arithmetic = scaled(launch.source.arithmetic(), 1.0 * all / count);
  SiteCounts mean(launch.kernel.sites.size());
  for (size_t i = 0; i < count; ++i) {
    for (size_t site = 0; site < mean.size(); ++site) mean[site] += probes[i][site] / count;
    if (i == 0 || count == all || probes[i] == probes[i - 1]) continue;
    const double spread = 2.0 * all / wave / std::sqrt(2.0 * count * (count - 1));
    estimate.deviations.push_back({scaled(loops.for_groups_like(probes[i], wave), spread),
                                   scaled(loops.for_groups_like(probes[i - 1], wave), spread)});
  }
  return loops.for_groups_like(mean, wave);
}

// One wave's groups start together. Later ones start whenever there is room, and then each row of
// them may have to read again what the rows share.
Deviation falling_out_of_step(const LongLaunch& launch, const Simulation& simulation) {
  const uint64_t row = launch.layout.group_counts()[0];
  const double phases =
      row < simulation.groups ? 1.0 * launch.wave / row : simulation.occupancy.groups;
  const double later = 1 - 1.0 * launch.wave / simulation.groups;
  Deviation deviation{scaled(simulation.refs, 0), scaled(simulation.refs, 0), true};
  for (size_t ref = 0; ref < simulation.refs.size(); ++ref) {
    const cachesim::LevelCounts& counts = simulation.refs[ref].levels.back();
    const uint64_t more = std::llround(
        later * std::clamp<double>(counts.read_misses * (phases - 1), 0, counts.read_hits));
    deviation.plus[ref].levels.back() = {.read_misses = more, .capacity = more};
    deviation.plus[ref].dram.read_bytes = more * launch.machine.levels.back().sector;
    deviation.minus[ref].levels.back().read_hits = more;
  }
  return deviation;
}

// What one wave of a larger launch cannot show about L2.
void allow_for_other_waves(const LongLaunch& launch, const Counts& wave, bool warm,
                           Simulation& simulation, Estimate& estimate) {
  if (launch.cache_bytes == 0) return;
  const uint32_t sector = launch.machine.levels.back().sector;
  double wave_bytes = 0;
  for (const Traffic& traffic : wave) wave_bytes += 1.0 * traffic.levels.back().cold * sector;
  // A wave finds what the one before it read only if L2 holds a whole wave's data.
  const double fills = wave_bytes / launch.cache_bytes;
  correct_cold_misses(launch, simulation, estimate, [&](uint64_t /*bytes*/) -> Repeats {
    if (launch.buffer_bytes <= launch.cache_bytes) return {1, 0};
    return {fills < 1 ? 1.0 : 0.0, std::clamp(1 - 4 * std::abs(1 - fills), 0.0, 1.0)};
  });
  if (fills > 0.75) estimate.deviations.push_back(falling_out_of_step(launch, simulation));
  double read = 1;
  for (const Traffic& traffic : simulation.refs) read += traffic.dram.read_bytes;
  // The last wave may read as much as a full one, and the first may find what the app left.
  const double waves = 1.0 * simulation.groups / launch.wave;
  const double left =
      launch.options.warm && !warm
          ? std::min(1.0, launch.cache_bytes / std::max(wave_bytes, 1.0)) * launch.cache_bytes
          : 0;
  for (const double share :
       {fills < 1 ? 0 : (std::ceil(waves) - waves) / waves, std::min(1.0, left / read)}) {
    Deviation& deviation =
        estimate.deviations.emplace_back(scaled(simulation.refs, 0), scaled(simulation.refs, 0));
    for (size_t ref = 0; ref < simulation.refs.size(); ++ref) {
      const uint64_t bytes = std::llround(share * simulation.refs[ref].dram.read_bytes);
      deviation.plus[ref].dram.read_bytes = bytes;
      deviation.plus[ref].levels.back().read_misses = deviation.minus[ref].levels.back().read_hits =
          bytes / sector;
    }
  }
}

}  // namespace

uint64_t choose_loop_limit(const LongLaunch& launch, double& group_cost) {
  const std::vector<uint64_t> group{chosen_wave(launch, launch.wave).first +
                                    (launch.source.parallel() ? launch.wave / 2 : 0)};
  const auto cost = [&](const SiteCounts& counts) {
    return std::inner_product(counts.begin(), counts.end(), launch.costs.begin(),
                              arithmetic_cost(launch.source));
  };
  const SiteCounts once = probe(launch, group, 2)[0];
  const double cost_once = cost(once);
  const SiteCounts twice = probe(launch, group, 4)[0];
  const double iteration = (cost(twice) - cost_once) / 2;
  if (iteration <= 0) return 0;
  const double accesses =
      (std::reduce(twice.begin(), twice.end()) - std::reduce(once.begin(), once.end())) / 2;
  // The wave runs twice: with this limit, and with half of it.
  const auto cost_with = [&](uint64_t limit) {
    return 2 * (cost_once - 2 * iteration) + 1.5 * limit * iteration;
  };
  uint64_t limit = 2;
  while (limit * accesses < fewest_accesses_per_lane * launch.layout.lanes() ||
         cost_with(2 * limit) * launch.wave <= launch.options.effort)
    limit *= 2;
  if (2 * cost_with(limit) > group_cost) return 0;
  group_cost = cost_with(limit);
  return limit;
}

Simulation sample_one_wave(const LongLaunch& launch, uint64_t loop_limit, double group_cost) {
  const double affordable = launch.options.effort / (group_cost * launch.wave);
  const uint64_t busy_sms = std::min<uint64_t>(launch.machine.sms, launch.wave);
  const bool fewer_sms = affordable * overrun < 1 && busy_sms > 1;
  const machines::Gpu machine =
      fewer_sms ? part_of(launch, static_cast<uint32_t>(busy_sms * affordable)) : launch.machine;
  const uint64_t wave = fewer_sms ? launch.wave * machine.sms / busy_sms : launch.wave;
  const bool is_whole = wave == launch.layout.groups() && loop_limit == 0;
  Options options = launch.options;
  options.warm &= is_whole || launch.buffer_bytes <= launch.cache_bytes;
  const auto run = [&](uint64_t limit, double from, double to) {
    launch.source.limit_loops(limit);
    return simulate(launch.source, launch.kernel, launch.layout, machine, options,
                    [&](double done) { launch.progress(std::lerp(from, to, done)); },
                    {{chosen_wave(launch, wave)}});
  };
  Estimate estimate{
      .method = fewer_sms ? Estimate::Method::part_of_a_wave : Estimate::Method::one_wave,
      .loop_limit = loop_limit};
  const double waves = 1.0 * launch.layout.groups() / wave;
  Simulation simulation = loop_limit == 0 ? run(UINT64_MAX, 0, 1) : run(loop_limit, 0, 0.6);
  if (is_whole) return simulation;
  Counts counts = std::move(simulation.refs);
  if (loop_limit == 0) {
    estimate.arithmetic = scaled(launch.source.arithmetic(), waves);
  } else {
    options.points = 0;
    options.reuse = false;
    counts =
        extend_loops(launch, {launch, run(loop_limit / 2, 0.6, 0.9).refs, counts}, wave, estimate);
  }
  simulation.refs = scaled(counts, waves);
  allow_for_other_waves(launch, scaled(counts, 1.0 * launch.wave / wave), options.warm, simulation,
                        estimate);
  if (loop_limit > 0 || (waves > 1 && !fewer_sms)) follow_whole_loops(launch, simulation, estimate);
  estimate.deviations.push_back(allowance(simulation.refs, cache_allowance));
  if (fewer_sms) {
    Deviation& sharing =
        estimate.deviations.emplace_back(scaled(simulation.refs, 0), scaled(simulation.refs, 0));
    const Counts half = scaled(simulation.refs, fewer_sms_allowance);
    for (size_t ref = 0; ref < half.size() && launch.cache_bytes > 0; ++ref) {
      sharing.plus[ref].dram = half[ref].dram;
      sharing.plus[ref].levels.back().read_misses = sharing.minus[ref].levels.back().read_hits =
          half[ref].levels.back().read_misses;
    }
  }
  finish_estimate(launch, simulation, std::move(estimate));
  return simulation;
}

}  // namespace perfcast::sched
