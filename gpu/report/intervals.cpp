#include "gpu/report/intervals.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "sched/warp/sampling/scaling.h"

namespace perfcast::gpu {
namespace {

using report::Json;

// How far a figure may be below its estimate, and above it.
struct Margins {
  double below = 0;
  double above = 0;

  void add(double difference, bool one_sided) {
    if (!one_sided || difference < 0) below = std::hypot(below, difference);
    if (!one_sided || difference > 0) above = std::hypot(above, difference);
  }
};

// Calls `use` with each number of nested objects, in order.
void for_each_count(Json& counts, const std::function<void(Json&)>& use) {
  if (counts.is_number()) return use(counts);
  for (Json& part : counts) for_each_count(part, use);
}

std::vector<double> counts_in(Json counts) {
  std::vector<double> list;
  for_each_count(counts, [&](const Json& count) { list.push_back(count); });
  return list;
}

Json traffic_of(const sched::Traffic& all, const machines::Gpu& machine) {
  Json sums;
  for (size_t i = 0; i < all.levels.size(); ++i)
    sums[machine.levels[i].name] = all.levels[i].reads() + all.levels[i].writes();
  sums["DRAM"] = all.dram.read_bytes + all.dram.write_bytes;
  return sums;
}

std::string sample_text(const sched::Simulation& simulation) {
  const sched::Estimate& estimate = *simulation.estimate;
  constexpr std::array methods{
      "in waves spread over the launch",
      "the first ones, since each may wait for those before it; the others are assumed to be alike",
      "which the GPU holds at once", "on some of the SMs"};
  return fmt::format(
      "{} of {} work-groups, {}{}", base::with_commas(simulation.simulated_groups),
      base::with_commas(simulation.groups), methods.at(static_cast<size_t>(estimate.method)),
      estimate.loop_limit == 0 ? ""
                               : fmt::format(", with long loops cut after {} iterations",
                                             base::with_commas(estimate.loop_limit)));
}

}  // namespace

Intervals::Intervals(const LaunchResult& launch) : launch_(launch), estimate_(launch) {
  for (const sched::Deviation& deviation : launch.simulation->estimate->deviations)
    deviations_.emplace_back(Breakdown(launch, deviation.plus), Breakdown(launch, deviation.minus));
}

Json Intervals::json(const std::function<Json(const Breakdown&)>& counts) const {
  Json intervals = counts(estimate_);
  std::vector<Margins> margins(counts_in(intervals).size());
  for (size_t cause = 0; cause < deviations_.size(); ++cause) {
    const std::vector<double> plus = counts_in(counts(deviations_[cause].first));
    const std::vector<double> minus = counts_in(counts(deviations_[cause].second));
    for (size_t i = 0; i < margins.size(); ++i)
      margins[i].add(plus[i] - minus[i], launch_.simulation->estimate->deviations[cause].one_sided);
  }
  auto next = margins.begin();
  for_each_count(intervals, [&](Json& count) {
    const uint64_t value = count;
    const auto [below, above] = *next++;
    count = {value - std::min<uint64_t>(value, std::ceil(below)),
             value + static_cast<uint64_t>(std::ceil(above))};
  });
  return intervals;
}

Json Intervals::traffic(const machines::Gpu& machine) const {
  return json([&](const Breakdown& it) { return traffic_of(it.total.all, machine); });
}

std::array<double, 2> Intervals::time(const machines::Gpu& machine) const {
  const sched::Simulation& simulation = *launch_.simulation;
  const double seconds = launch_.timing->seconds;
  Margins margins;
  for (const sched::Deviation& deviation : simulation.estimate->deviations) {
    sched::Simulation moved{.occupancy = simulation.occupancy, .groups = simulation.groups};
    for (size_t ref = 0; ref < simulation.refs.size(); ++ref)
      moved.refs.push_back(sched::weighted_sum(
          {{1, simulation.refs[ref]}, {1, deviation.plus[ref]}, {-1, deviation.minus[ref]}}));
    margins.add(predict_time(launch_.launch.kernel, launch_.launch.layout, moved, machine).seconds -
                    seconds,
                deviation.one_sided);
  }
  return {std::max(0.0, seconds - margins.below), seconds + margins.above};
}

std::array<double, 2> Intervals::time_bound(const machines::Gpu& machine) const {
  const sched::Simulation& simulation = *launch_.simulation;
  const Json accesses = json([](const Breakdown& it) { return it.total.all.accesses; });
  std::array<double, 2> interval{};
  for (const sched::Bound& bound : simulation.bounds) {
    const auto seconds = [&](const std::vector<sched::Traffic>& refs) {
      const auto bounds = sched::time_bounds({.refs = refs, .groups = simulation.groups},
                                             launch_.launch.kernel, {}, machine);
      return std::ranges::find_if(bounds,
                                  [&](const sched::Bound& other) {
                                    return other.resource == bound.resource &&
                                           other.level == bound.level;
                                  })
          ->seconds;
    };
    Margins margins;
    for (const sched::Deviation& deviation : simulation.estimate->deviations)
      margins.add(seconds(deviation.plus) - seconds(deviation.minus), deviation.one_sided);
    // Arithmetic is taken to vary as the accesses do.
    if (bound.resource == sched::Resource::single_precision ||
        bound.resource == sched::Resource::double_precision)
      margins.add(bound.seconds * (accesses[1].get<double>() - accesses[0].get<double>()) /
                      std::max<uint64_t>(1, 2 * estimate_.total.all.accesses),
                  false);
    interval = {std::max(interval[0], bound.seconds - margins.below),
                std::max(interval[1], bound.seconds + margins.above)};
  }
  return interval;
}

std::string Intervals::sentence(const machines::Gpu& machine) const {
  std::vector<std::string> margins;
  const Json intervals = traffic(machine);
  const Json estimates = traffic_of(estimate_.total.all, machine);
  for (const auto& [name, interval] : intervals.items()) {
    const double estimate = estimates[name];
    if (estimate == 0) continue;
    const int64_t below = std::lround(100 - 100 * interval[0].get<double>() / estimate);
    const int64_t above = std::lround(100 * interval[1].get<double>() / estimate - 100);
    margins.push_back(below == above ? fmt::format("{} ±{}%", name, above)
                                     : fmt::format("{} -{}% to +{}%", name, below, above));
  }
  return fmt::format(
      "Every count is an estimate, from {}.{} Only that part is checked for faults. --sample 100% "
      "simulates it all.",
      sample_text(*launch_.simulation),
      margins.empty()
          ? ""
          : fmt::format(" The error bounds of the traffic are {}.", fmt::join(margins, ", ")));
}

}  // namespace perfcast::gpu
