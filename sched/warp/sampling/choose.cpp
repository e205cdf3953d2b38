// Decides whether a launch is simulated whole, or how it is sampled.
//
// A scattered access counts as 17 coalesced ones, and ten floating-point operations as one. A
// sample of short groups has at least five waves.

#include <cmath>
#include <map>

#include "sched/warp/sampling.h"
#include "sched/warp/sampling/methods.h"
#include "sched/warp/scratch.h"

namespace perfcast::sched {
namespace {

// An exact result, whose outputs are checked too, is worth this many times the wait for a sample.
constexpr double whole_launch_factor = 3;

uint64_t buffer_bytes(const trace::Kernel& kernel, const trace::LaunchLayout& layout) {
  std::map<uint64_t, uint64_t> sizes;
  for (const trace::Reference& ref : kernel.refs) {
    const trace::Space space = kernel.regions[ref.region].space;
    if (ref.region != 0 && (space == trace::Space::global || space == trace::Space::image))
      sizes[layout.regions[ref.region].address] = layout.regions[ref.region].size;
  }
  uint64_t bytes = 0;
  for (const auto& [address, size] : sizes) bytes += size;
  return bytes;
}

// A scattered access costs the simulator far more than a coalesced one, which is about 1.
std::vector<double> access_costs(const trace::Kernel& kernel, const AccessPatterns& patterns,
                                 const RequestCosts& requests) {
  constexpr double scattered_cost = 16;
  constexpr double private_cost = 4;
  constexpr size_t rows_looked_at = 4;
  std::vector<double> costs(kernel.sites.size(), 1);
  for (uint32_t ref = 0; ref < kernel.refs.size(); ++ref) {
    const std::vector<Request>& rows = patterns.refs[ref].rows;
    const trace::Region& region = kernel.regions[kernel.refs[ref].region];
    if (region.space == trace::Space::local || rows.empty()) continue;
    double& cost = costs[kernel.refs[ref].site];
    if (region.is_private_array()) cost = std::max(cost, private_cost);
    double sectors = 0;
    double lanes = 1;
    for (const Request& warp :
         requests.warps({{rows.begin(),
                          rows.begin() + std::min<ptrdiff_t>(rows_looked_at, std::ssize(rows))}})) {
      sectors += requests.cost(ref, warp.offsets).actual;
      lanes += static_cast<double>(warp.offsets.size());
    }
    cost = std::max(cost, 1 + scattered_cost * std::pow(std::min(1.0, sectors / lanes), 2));
  }
  return costs;
}

// The source must be as finding the patterns left it.
double group_cost(const LongLaunch& launch, const AccessPatterns& patterns) {
  constexpr double cost_of_a_lane = 4;
  double per_lane = cost_of_a_lane;
  for (size_t site = 0; site < launch.costs.size(); ++site)
    per_lane += launch.costs[site] * patterns.executions[site] / patterns.groups;
  return per_lane * launch.layout.lanes() + arithmetic_cost(launch.source) / patterns.groups;
}

}  // namespace

Simulation simulate_or_sample(trace::AccessSource& source, const trace::Kernel& kernel,
                              const trace::LaunchLayout& layout, const machines::Gpu& machine,
                              const Options& options, const AccessPatterns& patterns,
                              const std::function<void(double)>& progress) {
  const auto whole = [&] { return simulate(source, kernel, layout, machine, options, progress); };
  if (options.sample == 1 && options.effort == 0) return whole();
  const uint64_t groups = layout.groups();
  const machines::CacheLevel& last = machine.levels.back();
  const Occupancy occupancy = occupancy_of(kernel, layout, machine, options.registers);
  const trace::Placement scratch = Scratch(kernel, layout, machine, occupancy).placement();
  LongLaunch launch{source,
                    kernel,
                    layout,
                    machine,
                    options,
                    progress,
                    std::min(groups, uint64_t{machine.sms} * occupancy.groups),
                    buffer_bytes(kernel, layout) + scratch.size,
                    machine.levels.size() > 1 ? last.lines() * last.line : 0,
                    access_costs(kernel, patterns, {kernel, layout, machine}),
                    scratch};
  const auto in_waves = [&](double affordable) {
    const uint64_t wanted = std::max(fewest_waves * launch.wave, static_cast<uint64_t>(affordable));
    return wanted + launch.wave >= groups ? whole() : sample_waves(launch, wanted);
  };
  if (options.sample < 1) return in_waves(std::ceil(options.sample * groups));

  double cost = launch.group_cost = group_cost(launch, patterns);
  const double affordable = options.effort / cost;
  if (groups <= whole_launch_factor * affordable) return whole();
  if (2 * affordable >= fewest_waves * launch.wave) return in_waves(affordable);
  const uint64_t loop_limit = choose_loop_limit(launch, cost);
  return loop_limit == 0 && groups == 1 ? whole() : sample_one_wave(launch, loop_limit, cost);
}

}  // namespace perfcast::sched
