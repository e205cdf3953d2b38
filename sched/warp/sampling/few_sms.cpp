// In a long loop an SM's warps drift apart, and so share less and less in L1. A cut loop cannot
// show that. But L1 depends on one SM only, so a few SMs that run whole groups can.

#include <algorithm>

#include "sched/warp/sampling/scaling.h"

namespace perfcast::sched {
namespace {

constexpr uint64_t fewest_sms = 2;
constexpr uint64_t most_sms = 8;
constexpr uint64_t most_waves = 6;
// The share of the correction that is allowed for as its own error.
constexpr double correction_allowance = 0.2;

// The groups that these SMs would get from the middle of the launch, one to a stretch.
Excerpt groups_of_few_sms(const LongLaunch& launch, uint64_t rounds, uint64_t sms,
                          uint64_t busy_sms) {
  Excerpt excerpt;
  const uint64_t first = (launch.layout.groups() - rounds * busy_sms) / 2;
  for (uint64_t i = 0; i < rounds * sms; ++i)
    excerpt.stretches.push_back({first + i * busy_sms / sms, 1});
  return excerpt;
}

}  // namespace

machines::Gpu part_of(const LongLaunch& launch, uint32_t sms) {
  machines::Gpu machine = launch.machine;
  machine.sms = std::max(1U, sms);
  const double share = 1.0 * machine.sms / launch.machine.sms;
  machine.dram_gb_per_second *=
      1.0 * machine.sms / std::min<uint64_t>(launch.machine.sms, launch.wave);
  for (machines::CacheLevel& level : std::span(machine.levels).subspan(1))
    level.bytes_per_cycle *= share;
  return machine;
}

void follow_whole_loops(const LongLaunch& launch, Simulation& simulation, Estimate& estimate) {
  const uint64_t busy_sms = std::min<uint64_t>(launch.machine.sms, launch.wave);
  if (!launch.source.parallel() || launch.machine.levels.size() != 2 || busy_sms < fewest_sms)
    return;
  const auto affordable = static_cast<uint64_t>(0.5 * launch.options.effort / launch.group_cost);
  const uint64_t sms_followed = std::clamp(affordable / (most_waves * simulation.occupancy.groups),
                                           fewest_sms, std::min(most_sms, busy_sms));
  const uint64_t resident = launch.wave / busy_sms;
  const uint64_t rounds = std::min(
      {launch.layout.groups() / busy_sms, most_waves * resident, affordable / sms_followed});
  if (rounds < resident) return;

  Excerpt excerpt = groups_of_few_sms(launch, rounds, sms_followed, busy_sms);
  for (const Traffic& traffic : simulation.refs)
    excerpt.dram_shares.push_back(dram_share(traffic.levels[1], traffic.dram, launch.machine));
  Options options = launch.options;
  options.warm = options.reuse = false;
  options.points = 0;
  launch.source.limit_loops(UINT64_MAX);
  const Counts followed = simulate(
                              launch.source, launch.kernel, launch.layout,
                              part_of(launch, sms_followed), options, [](double) {}, excerpt)
                              .refs;

  Deviation deviation{.minus = scaled(simulation.refs, correction_allowance)};
  for (size_t ref = 0; ref < simulation.refs.size(); ++ref) {
    Traffic& traffic = simulation.refs[ref];
    Traffic whole;
    for (size_t i = ref; i < followed.size(); i += simulation.refs.size()) whole += followed[i];
    if (whole.transactions == 0) continue;
    whole = weighted_sum({{1.0 * traffic.transactions / whole.transactions, whole}});
    traffic.levels[0] = whole.levels[0];
    cachesim::LevelCounts& second = traffic.levels[1];
    second.read_hits =
        whole.levels[1].reads() - std::min(whole.levels[1].reads(), second.read_misses);
  }
  deviation.plus = scaled(simulation.refs, correction_allowance);
  estimate.deviations.push_back(std::move(deviation));
}

}  // namespace perfcast::sched
