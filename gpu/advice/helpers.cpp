#include "gpu/advice/helpers.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace perfcast::gpu {
namespace {

using trace::Space;

uint64_t cost_in(Space space, const Evidence& evidence) {
  const trace::Kernel& kernel = evidence.launch.kernel;
  uint64_t cost = 0;
  for (size_t ref = 0; ref < kernel.refs.size(); ++ref) {
    if (kernel.regions[kernel.refs[ref].region].space == space)
      cost += evidence.simulation.refs[ref].transactions;
  }
  return cost;
}

// The sectors that the request would take if each unbroken run of its bytes began at a boundary.
// Empty if it has so few addresses that it is a broadcast or an edge, which no layout improves.
std::optional<uint64_t> sectors_if_aligned(std::vector<int64_t> offsets, uint32_t bytes,
                                           const machines::Gpu& machine) {
  std::erase(offsets, sched::Request::absent);
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  if (offsets.size() < std::min(8U, machine.warp_width)) return std::nullopt;
  uint64_t sectors = 0;
  for (size_t first = 0, last = 0; first < offsets.size(); first = ++last) {
    while (last + 1 < offsets.size() && offsets[last + 1] <= offsets[last] + bytes) ++last;
    sectors += (offsets[last] + bytes - offsets[first] + machine.sector - 1) / machine.sector;
  }
  return sectors;
}

}  // namespace

std::vector<uint64_t> Access::strides() const {
  std::vector<uint64_t> strides;
  for (const std::optional<int64_t>& step :
       {pattern.item_steps[0], pattern.item_steps[1], pattern.item_steps[2], pattern.loop_step,
        pattern.group_steps[0]}) {
    if (step.value_or(0) != 0) strides.push_back(std::abs(*step));
  }
  return strides;
}

sched::RequestCosts request_costs(const Evidence& evidence) {
  return {evidence.launch.kernel, evidence.launch.layout, evidence.machine};
}

std::vector<Buffer> buffers_in(Space space, const Evidence& evidence) {
  const trace::Kernel& kernel = evidence.launch.kernel;
  const sched::RequestCosts costs = request_costs(evidence);
  std::vector<Buffer> buffers(kernel.regions.size());
  for (uint32_t ref = 0; ref < kernel.refs.size(); ++ref) {
    const auto [site, region] = kernel.refs[ref];
    const sched::Traffic& traffic = evidence.simulation.refs[ref];
    if (region == 0 || kernel.regions[region].space != space || traffic.accesses == 0) continue;
    const sched::AccessPattern& pattern = evidence.patterns.refs[ref];
    buffers[region].push_back({ref, costs.access_bytes(ref), kernel.sites[site],
                               kernel.regions[region], traffic, pattern, costs.warps(pattern)});
  }
  std::erase_if(buffers, [](const Buffer& buffer) { return buffer.empty(); });
  return buffers;
}

sched::Traffic traffic_of(const Buffer& buffer) {
  sched::Traffic sum;
  for (const Access& access : buffer) sum += access.traffic;
  return sum;
}

uint64_t global_traffic(const Evidence& evidence) {
  return (cost_in(Space::global, evidence) + cost_in(Space::image, evidence)) *
         evidence.machine.sector;
}

uint64_t all_traffic(const Evidence& evidence) {
  const machines::LocalMemory& local = evidence.machine.local;
  return global_traffic(evidence) +
         cost_in(Space::local, evidence) * local.banks * local.bank_bytes;
}

// A change of layout leaves the ideal as it is, so the ideal scales the sample up to the launch.
double cost_after(const Relayout& change, const Access& access, const Evidence& evidence) {
  const sched::RequestCosts costs = request_costs(evidence);
  uint64_t cost = 0;
  uint64_t ideal = 0;
  for (const sched::Request& warp : access.warps) {
    std::vector<int64_t> offsets = warp.offsets;
    for (int64_t& offset : offsets) {
      if (offset == sched::Request::absent) continue;
      offset += (change.row == 0 ? 0 : offset / change.row * change.padding) + change.shift;
    }
    const cachesim::Cost moved = costs.cost(access.ref, offsets);
    cost += moved.actual;
    ideal += moved.ideal;
  }
  return ideal == 0 ? access.traffic.transactions
                    : static_cast<double>(access.traffic.ideal) * cost / ideal;
}

double scattered_share(const Access& access, const Evidence& evidence) {
  const sched::Traffic& traffic = access.traffic;
  // Without sampled warps, it is judged by its counts: alignment alone costs a warp a sector or
  // two.
  if (access.warps.empty()) return access.excess() >= 4 * traffic.requests ? 1 : 0;
  const sched::RequestCosts costs = request_costs(evidence);
  uint64_t excess = 0;
  uint64_t scattered = 0;
  for (const sched::Request& warp : access.warps) {
    const cachesim::Cost cost = costs.cost(access.ref, warp.offsets);
    excess += cost.actual - cost.ideal;
    if (const auto aligned = sectors_if_aligned(warp.offsets, access.bytes, evidence.machine))
      scattered += std::clamp<uint64_t>(*aligned, cost.ideal, cost.actual) - cost.ideal;
  }
  const double share = excess == 0 ? 0 : static_cast<double>(scattered) / excess;
  // Rows that merely end inside a sector are not scattered.
  return 2 * share * access.excess() >= traffic.ideal ? share : 0;
}

Finding finding_at(const Rule& rule, const Buffer& buffer,
                   const std::function<uint64_t(const Access&)>& weight) {
  std::map<std::pair<std::string, uint32_t>, uint64_t> lines;
  for (const Access& access : buffer) lines[{access.site.file, access.site.line}] += weight(access);
  const auto& [file, line] =
      std::ranges::max_element(lines, {}, [](const auto& entry) { return entry.second; })->first;
  return {&rule, file, line, buffer[0].region.name};
}

std::string work_item(const trace::LaunchLayout& layout, uint64_t group, uint32_t lane) {
  const trace::Index3 id = layout.global_id(group, lane);
  return fmt::format("({})", fmt::join(id.begin(), id.begin() + layout.range.dimensions, ", "));
}

const char* name_of(sched::OccupancyLimit limit) {
  return std::array{"warps", "groups", "registers", "local memory"}.at(static_cast<size_t>(limit));
}

const char* verb(trace::Op op) {
  return op == trace::Op::load ? "reads" : op == trace::Op::store ? "writes" : "updates";
}

std::string per_request(uint64_t count, const sched::Traffic& traffic) {
  return fmt::format("{:.1f}", static_cast<double>(count) / traffic.requests);
}

}  // namespace perfcast::gpu
