// Scaling up would count the first use of shared data many times. So a buffer's cold misses are
// limited to its size, and the rest become hits if L2 can keep the buffer. Its write-backs are
// limited likewise. Deviations are added in squares. The allowances are assumed, not fitted.

#include "sched/warp/sampling/scaling.h"

#include <cmath>
#include <map>
#include <numeric>

namespace perfcast::sched {
namespace {

using cachesim::DramCounts;
using cachesim::LevelCounts;

Traffic total_of(const Counts& counts) {
  Traffic total;
  for (const Traffic& traffic : counts) total += traffic;
  return total;
}

uint64_t rounded(double count) { return std::llround(std::max(0.0, count)); }

const trace::Placement& buffer_of(const LongLaunch& launch, size_t ref) {
  const uint32_t region = launch.kernel.refs[ref].region;
  return launch.kernel.regions[region].is_private_array() ? launch.scratch
                                                          : launch.layout.regions[region];
}

// What changes if so many of a reference's misses in the last cache become hits.
void turn_into_hits(const Traffic& traffic, double misses, Traffic& gained, Traffic& lost) {
  const LevelCounts& counts = traffic.levels.back();
  const double share = misses / counts.misses();
  gained.levels.back().read_hits = lost.levels.back().read_misses =
      rounded(share * counts.read_misses);
  gained.levels.back().write_hits = lost.levels.back().write_misses =
      rounded(share * counts.write_misses);
  lost.levels.back().capacity = rounded(misses);
  lost.dram.read_bytes = rounded(share * traffic.dram.read_bytes);
}

// A sector is written back once, and once more each time that it has come back into the cache.
void bound_write_backs(const LongLaunch& launch, Simulation& simulation, Estimate& estimate) {
  if (launch.cache_bytes == 0) return;
  const uint32_t sector = launch.machine.levels.back().sector;
  std::map<uint64_t, LevelCounts> buffers;  // by address
  for (size_t ref = 0; ref < simulation.refs.size(); ++ref)
    buffers[buffer_of(launch, ref).address] += simulation.refs[ref].levels.back();
  for (size_t ref = 0; ref < simulation.refs.size(); ++ref) {
    const LevelCounts& all = buffers[buffer_of(launch, ref).address];
    const uint64_t most =
        (buffer_of(launch, ref).size + sector - 1) / sector + all.capacity + all.conflict;
    if (all.write_backs <= most) continue;
    const auto reduce = [&](Traffic& traffic) {
      for (uint64_t* count : {&traffic.levels.back().write_backs, &traffic.dram.write_bytes})
        *count = rounded(1.0 * *count * most / all.write_backs);
    };
    reduce(simulation.refs[ref]);
    for (Deviation& deviation : estimate.deviations) {
      reduce(deviation.plus[ref]);
      reduce(deviation.minus[ref]);
    }
  }
}

}  // namespace

Traffic weighted_sum(const std::vector<Term>& terms) {
  Traffic sum{.levels = terms[0].traffic.levels};
  const auto add = [&](auto count_in) {
    double total = 0;
    for (const Term& term : terms) total += term.weight * count_in(term.traffic);
    count_in(sum) = rounded(total);
  };
  for (const auto count : {&Traffic::accesses, &Traffic::requests, &Traffic::transactions,
                           &Traffic::ideal, &Traffic::lines, &Traffic::passes, &Traffic::hottest,
                           &Traffic::marks, &Traffic::executions})
    add([&](auto& traffic) -> auto& { return traffic.*count; });
  for (const auto count : {&DramCounts::read_bytes, &DramCounts::write_bytes})
    add([&](auto& traffic) -> auto& { return traffic.dram.*count; });
  for (size_t level = 0; level < sum.levels.size(); ++level) {
    for (const auto count :
         {&LevelCounts::read_hits, &LevelCounts::read_misses, &LevelCounts::write_hits,
          &LevelCounts::write_misses, &LevelCounts::write_backs, &LevelCounts::cold,
          &LevelCounts::capacity, &LevelCounts::conflict, &LevelCounts::in_flight})
      add([&](auto& traffic) -> auto& { return traffic.levels[level].*count; });
  }
  return sum;
}

Counts scaled(std::span<const Traffic> counts, double factor) {
  Counts result;
  for (const Traffic& traffic : counts) result.push_back(weighted_sum({{factor, traffic}}));
  return result;
}

trace::Arithmetic scaled(const trace::Arithmetic& arithmetic, double factor) {
  return {rounded(factor * arithmetic.single_ops), rounded(factor * arithmetic.double_ops)};
}

Deviation allowance(const Counts& counts, double share) {
  Deviation deviation{.minus = scaled(counts, 0)};
  for (const Traffic& traffic : scaled(counts, share))
    deviation.plus.push_back({.levels = traffic.levels, .dram = traffic.dram});
  return deviation;
}

void correct_cold_misses(const LongLaunch& launch, Simulation& simulation, Estimate& estimate,
                         const std::function<Repeats(uint64_t buffer_bytes)>& rule) {
  if (launch.cache_bytes == 0) return;
  const machines::CacheLevel& level = launch.machine.levels.back();
  std::map<uint64_t, double> cold_bytes;  // by the buffer's address
  for (size_t ref = 0; ref < simulation.refs.size(); ++ref)
    cold_bytes[buffer_of(launch, ref).address] +=
        1.0 * simulation.refs[ref].levels.back().cold * level.sector;
  Deviation deviation{scaled(simulation.refs, 0), scaled(simulation.refs, 0)};
  for (size_t ref = 0; ref < simulation.refs.size(); ++ref) {
    Traffic& traffic = simulation.refs[ref];
    LevelCounts& counts = traffic.levels.back();
    const trace::Placement& buffer = buffer_of(launch, ref);
    if (counts.cold == 0 || counts.misses() == 0 || cold_bytes[buffer.address] <= buffer.size)
      continue;
    const uint64_t repeats = rounded(counts.cold * (1 - buffer.size / cold_bytes[buffer.address]));
    counts.cold -= repeats;
    counts.capacity += repeats;
    const Repeats were = rule(buffer.size);
    Traffic gained = deviation.plus[ref];
    Traffic lost = gained;
    turn_into_hits(traffic, were.hits * repeats, gained, lost);
    turn_into_hits(traffic, were.uncertainty * repeats, deviation.plus[ref], deviation.minus[ref]);
    traffic = weighted_sum({{1, traffic}, {1, gained}, {-1, lost}});
  }
  estimate.deviations.push_back(std::move(deviation));
  bound_write_backs(launch, simulation, estimate);
}

void finish_estimate(const LongLaunch& launch, Simulation& simulation, Estimate estimate) {
  const Traffic total = total_of(simulation.refs);
  // At the end, dirty lines hold the share of the cache that they have of its traffic.
  if (simulation.late_write_bytes > 0) {
    const auto [read, written] = total.dram;
    simulation.late_write_bytes =
        std::min(written, rounded(1.0 * launch.cache_bytes * written / (read + written + 1)));
  }
  for (size_t level = 0; level < simulation.reuse.size(); ++level) {
    cachesim::ReuseHistogram& histogram = simulation.reuse[level];
    const uint64_t reads =
        std::reduce(histogram.reads.begin(), histogram.reads.end(), histogram.beyond);
    if (reads == 0) continue;
    const double factor = 1.0 * total.levels[level].reads() / reads;
    histogram.beyond = rounded(factor * histogram.beyond);
    for (uint64_t& bin : histogram.reads) bin = rounded(factor * bin);
  }
  simulation.estimate = std::move(estimate);
}

}  // namespace perfcast::sched
