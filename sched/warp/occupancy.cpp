#include <algorithm>

#include "sched/warp/simulate.h"

namespace perfcast::sched {
namespace {

// Local memory takes the smallest carve-out that holds the resident groups' share.
uint64_t l1_left(const machines::Gpu& machine, uint64_t local_in_use) {
  const machines::CacheLevel& level = machine.levels[0];
  if (machine.local.carveouts.empty()) return level.size;
  uint64_t taken = std::ranges::max(machine.local.carveouts);
  for (const uint64_t size : machine.local.carveouts) {
    if (size >= local_in_use) taken = std::min(taken, size);
  }
  const uint64_t way = level.size / level.ways;
  return std::max(way, (level.size - std::min(level.size, taken)) / way * way);
}

}  // namespace

Occupancy occupancy_of(const trace::LaunchLayout& layout, const machines::Gpu& machine,
                       uint32_t registers) {
  const uint32_t warps = (layout.lanes() + machine.warp_width - 1) / machine.warp_width;
  const uint64_t unit = machine.register_unit;
  const uint64_t warp_registers =
      (uint64_t{registers} * machine.warp_width + unit - 1) / unit * unit;
  const uint64_t local = layout.local_bytes + machine.local.reserved;

  Occupancy occupancy{.groups = UINT32_MAX, .warps_per_group = warps};
  const auto limit = [&](uint64_t groups, OccupancyLimit resource) {
    if (groups >= occupancy.groups) return;
    occupancy.groups = groups;
    occupancy.limited_by = resource;
  };
  limit(machine.max_warps / warps, OccupancyLimit::warps);
  limit(machine.max_groups, OccupancyLimit::groups);
  limit(machine.registers / warp_registers / warps, OccupancyLimit::registers);
  if (local > 0) limit(machine.local.size / local, OccupancyLimit::local_memory);

  if (occupancy.groups == 0) occupancy.too_large = TooLarge::resource;
  if (layout.lanes() > machine.max_group_size) occupancy.too_large = TooLarge::work_items;
  if (occupancy.too_large != TooLarge::no) occupancy.groups = 1;
  occupancy.l1_bytes = l1_left(machine, layout.local_bytes == 0 ? 0 : local * occupancy.groups);
  return occupancy;
}

}  // namespace perfcast::sched
