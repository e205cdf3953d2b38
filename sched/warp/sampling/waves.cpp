// Samples a launch of many waves. Its start is simulated exactly, if possible until the launch's
// own data has filled L2. The rest is divided into equal parts. In the middle of each, a wave warms
// the caches, and the waves after it are counted for the whole part.
//
//   |start....|    warm count    |    warm count    |    warm count    |
//
// Lines that the groups in between would have pushed out of L2 are pushed out. If only the first
// waves can run, every count gets an allowance of 5%.

#include <algorithm>
#include <cmath>

#include "sched/warp/sampling/scaling.h"

namespace perfcast::sched {
namespace {

constexpr uint64_t most_parts = 8;
constexpr double cache_allowance = 0.02;
constexpr double first_waves_allowance = 0.05;

struct Design {
  Excerpt excerpt;
  uint64_t start = 0;  // groups
  uint64_t parts = 0;
  uint64_t counted = 0;  // groups in each part
  bool warms_neighbours = true;
};

// Such groups may wait for those before them, so none can be left out between two that run.
bool must_run_in_order(const LongLaunch& launch) {
  return std::ranges::any_of(launch.kernel.regions, [](const trace::Region& region) {
    return region.space == trace::Space::global && region.affects_accesses &&
           region.stored_type != trace::ScalarType::none;
  });
}

Design design(const LongLaunch& launch, uint64_t budget, bool gaps) {
  const uint64_t groups = launch.layout.groups();
  const trace::Index3 grid = launch.layout.group_counts();
  Design plan;
  // A group's neighbours in the row and the plane before it should have run.
  uint64_t warming = launch.wave;
  for (const uint64_t distance : {grid[0], grid[0] * grid[1]}) {
    if (distance == groups) break;
    plan.warms_neighbours = distance <= budget / fewest_waves;
    if (plan.warms_neighbours) warming = std::max(warming, distance);
  }
  const double turnover = 1.2 * groups * launch.cache_bytes / (launch.buffer_bytes + 1);
  // A line's write-back counts for its last writer, which may be in the next row.
  const uint64_t trailing = gaps && grid[0] < groups && grid[0] <= launch.wave / 2 ? grid[0] : 0;
  const uint64_t spare = budget - std::min(budget, 2 * (warming + launch.wave + trailing));
  plan.start =
      std::max(warming, std::min({static_cast<uint64_t>(turnover), budget * 2 / 5, spare}));
  if (!gaps) warming = 0;
  plan.parts =
      std::clamp<uint64_t>((budget - plan.start) / (warming + 2 * launch.wave), 2, most_parts);
  plan.counted = (budget - plan.start) / plan.parts - warming - trailing;
  if (plan.counted > grid[0]) plan.counted -= plan.counted % grid[0];

  std::vector<Stretch>& stretches = plan.excerpt.stretches = {{0, plan.start}};
  const uint64_t length = gaps ? (groups - 1 - plan.start) / plan.parts : plan.counted;
  for (uint32_t part = 0; part < plan.parts; ++part) {
    const uint64_t first =
        plan.start + part * length + std::max(warming, (length - plan.counted - trailing) / 2);
    stretches.push_back({first - warming, warming});
    stretches.push_back({first, plan.counted});
    stretches.push_back({first + plan.counted, trailing});
  }
  // The last group is where accesses out of bounds are likeliest.
  if (gaps) stretches.push_back({groups - 1, 1});
  if (launch.buffer_bytes > launch.cache_bytes) plan.excerpt.buffer_bytes = launch.buffer_bytes;
  return plan;
}

}  // namespace

Simulation sample_waves(const LongLaunch& launch, uint64_t groups) {
  const bool gaps = !must_run_in_order(launch);
  const Design plan = design(launch, groups, gaps);
  Simulation simulation = simulate(launch.source, launch.kernel, launch.layout, launch.machine,
                                   launch.options, launch.progress, plan.excerpt);
  const size_t refs = launch.kernel.refs.size();
  // The start is the first stretch, and each part has three more.
  const auto first_ref_of = [&](size_t part) { return (2 + 3 * part) * refs; };
  const Counts stretches = std::exchange(simulation.refs, {});
  const double weight = 1.0 * (simulation.groups - plan.start) / (plan.parts * plan.counted);
  for (size_t ref = 0; ref < refs; ++ref) {
    std::vector<Term> terms{{1, stretches[ref]}};
    for (size_t part = 0; part < plan.parts; ++part)
      terms.push_back({weight, stretches[first_ref_of(part) + ref]});
    simulation.refs.push_back(weighted_sum(terms));
  }

  Estimate estimate{.method = gaps ? Estimate::Method::spread_waves : Estimate::Method::first_waves,
                    .arithmetic = scaled(launch.source.arithmetic(),
                                         1.0 * simulation.groups / simulation.simulated_groups)};
  // Two standard errors, with the variance taken from the differences between successive parts.
  const double spread = 2 * weight * std::sqrt(0.5 * plan.parts / (plan.parts - 1));
  const auto counts = [&](size_t part) {
    return scaled(std::span(stretches).subspan(first_ref_of(part), refs), spread);
  };
  for (size_t part = 1; part < plan.parts; ++part)
    estimate.deviations.push_back({counts(part), counts(part - 1)});
  if (!gaps)
    estimate.deviations.push_back(
        {scaled(simulation.refs, first_waves_allowance), scaled(simulation.refs, 0)});
  correct_cold_misses(launch, simulation, estimate, [&](uint64_t bytes) -> Repeats {
    if (launch.buffer_bytes <= launch.cache_bytes) return {1, 0};
    const double fills = 1.0 * bytes / launch.cache_bytes;
    return fills < 1 ? Repeats{1, fills * fills}
                     : Repeats{0, plan.warms_neighbours ? 1 / (fills * fills) : 1};
  });
  estimate.deviations.push_back(allowance(simulation.refs, cache_allowance));
  finish_estimate(launch, simulation, std::move(estimate));
  return simulation;
}

}  // namespace perfcast::sched
