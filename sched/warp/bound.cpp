#include <algorithm>
#include <tuple>

#include "sched/warp/simulate.h"

namespace perfcast::sched {

std::vector<Bound> time_bounds(const Simulation& simulation, const trace::Kernel& kernel,
                               const trace::Arithmetic& arithmetic, const machines::Gpu& machine) {
  Traffic cached{.levels = std::vector<cachesim::LevelCounts>(machine.levels.size())};
  uint64_t wavefronts = 0;
  for (size_t ref = 0; ref < simulation.refs.size(); ++ref) {
    if (kernel.regions[kernel.refs[ref].region].space == trace::Space::local) {
      wavefronts += simulation.refs[ref].transactions;
    } else {
      cached += simulation.refs[ref];
    }
  }
  std::vector<Bound> bounds;
  const auto add = [&](Resource resource, uint64_t work, double per_cycle, uint32_t level = 0) {
    bounds.push_back(
        {resource, level, static_cast<double>(work) / per_cycle / (machine.clock_mhz * 1e6)});
  };
  // A group runs on one SM, so a small launch cannot use them all.
  const auto sms = static_cast<double>(std::min<uint64_t>(machine.sms, simulation.groups));
  add(Resource::single_precision, arithmetic.single_ops, sms * machine.single_lanes);
  add(Resource::double_precision, arithmetic.double_ops, sms * machine.double_lanes);
  add(Resource::local_memory, wavefronts, sms);
  add(Resource::cache, cached.transactions * machine.sector,
      sms * machine.levels[0].bytes_per_cycle);
  for (size_t i = 1; i < machine.levels.size(); ++i) {
    const machines::CacheLevel& level = machine.levels[i];
    add(Resource::cache, (cached.levels[i].reads() + cached.levels[i].writes()) * level.sector,
        level.bytes_per_cycle, i);
  }
  const uint64_t written = cached.dram.write_bytes;
  add(Resource::dram,
      cached.dram.read_bytes + written - std::min(written, simulation.late_write_bytes),
      machine.dram_bytes_per_cycle());
  std::ranges::sort(bounds, std::greater(), [](const Bound& bound) {
    return std::tie(bound.seconds, bound.resource, bound.level);
  });
  return bounds;
}

}  // namespace perfcast::sched
