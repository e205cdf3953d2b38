#include <algorithm>
#include <bit>

#include "cpuside/roofline/model/analyse.h"

namespace perfcast::roofline {

using machines::Unit;
using Kind = Bottleneck::Kind;

uint64_t Schedule::span(Activity any) const {
  uint64_t sum = 0;
  for (const auto& [activity, count] : activities) sum += (activity & any) != 0 ? count : 0;
  return sum;
}

double Schedule::overlap(Activity first, Activity second) const {
  const uint64_t smaller = std::min(span(first), span(second));
  return smaller == 0
             ? 0
             : static_cast<double>(span(first) + span(second) - span(first | second)) / smaller;
}

// Whatever is busy nearly all the time sets the pace. If nothing is, the run is waiting for
// results.
Bottleneck find_bottleneck(const Schedule& schedule, const machines::Core& core) {
  constexpr double saturated = 0.8;
  constexpr double often = 0.3;
  if (schedule.cycles == 0) return {};
  Bottleneck busiest;
  const auto consider = [&](Bottleneck candidate, uint64_t uses, uint32_t per_cycle) {
    candidate.share =
        per_cycle == 0 ? 0 : std::min(1.0, static_cast<double>(uses) / per_cycle / schedule.cycles);
    // If one unit alone fills the ports or the AGUs, name the unit: it is easier to act on.
    if (candidate.share > busiest.share + (candidate.kind == Kind::throughput ? 0 : 0.02))
      busiest = candidate;
  };
  for (size_t i = 0; i < machines::unit_count; ++i)
    consider({Kind::throughput, static_cast<Unit>(i)}, schedule.units[i].lane_cycles,
             core.units[i].lanes);
  consider({Kind::fetch}, schedule.fetched, core.fetch);
  consider({Kind::agus}, schedule.agu_uses, core.agus);
  for (size_t i = 0; i < machines::unit_count; ++i) {
    const uint16_t ports = core.units[i].ports;
    uint64_t uses = 0;
    for (unsigned rest = ports; rest != 0; rest &= rest - 1)
      uses += schedule.port_uses[std::countr_zero(rest)];
    if (schedule.units[i].nodes > 0)
      consider({.kind = Kind::ports, .ports = ports}, uses, std::popcount(ports));
  }
  if (busiest.share < saturated) {
    const auto* const slowest =
        std::ranges::max_element(schedule.units, {}, &UnitUse::charged_cycles);
    busiest = {Kind::latency, static_cast<Unit>(slowest - schedule.units.begin()), 0,
               static_cast<double>(slowest->charged_cycles) / schedule.cycles};
  }
  auto most = static_cast<uint64_t>(often * schedule.cycles);
  for (size_t i = 0; i < machines::buffer_count; ++i) {
    const uint64_t stalls = schedule.span(stalling(static_cast<machines::Buffer>(i)));
    if (stalls <= most) continue;
    most = stalls;
    busiest.buffer = static_cast<machines::Buffer>(i);
  }
  return busiest;
}

}  // namespace perfcast::roofline
