#include "trace/kernel/stream.h"

#include <algorithm>

#include "base/error.h"

namespace perfcast::trace {
namespace {

uint64_t volume(const Index3& size) { return size[0] * size[1] * size[2]; }

Index3 position(uint64_t linear, const Index3& size) {
  return {linear % size[0], linear / size[0] % size[1], linear / size[0] / size[1]};
}

}  // namespace

void check_range(const Range& range) {
  double items = 1;
  double lanes = 1;
  for (int d = 0; d < 3; ++d) {
    items *= static_cast<double>(range.global[d]);
    lanes *= static_cast<double>(range.local[d]);
  }
  base::require(range.dimensions >= 1 && range.dimensions <= 3 && items >= 1 && items < 0x1p48,
                "its range of {} work-items is empty or too large", items);
  base::require(lanes >= 1 && lanes <= 32768, "its work-groups have {} work-items, not 1 to 32768",
                lanes);
}

Index3 LaunchLayout::group_counts() const {
  Index3 counts{};
  for (int d = 0; d < 3; ++d) counts[d] = (range.global[d] + range.local[d] - 1) / range.local[d];
  return counts;
}

uint64_t LaunchLayout::groups() const { return volume(group_counts()); }

uint32_t LaunchLayout::lanes() const { return volume(range.local); }

Index3 LaunchLayout::group_id(uint64_t group) const { return position(group, group_counts()); }

Index3 LaunchLayout::group_size(uint64_t group) const {
  Index3 size = group_id(group);
  for (int d = 0; d < 3; ++d) {
    size[d] = std::min(range.local[d], range.global[d] - size[d] * range.local[d]);
  }
  return size;
}

uint32_t LaunchLayout::lanes(uint64_t group) const { return volume(group_size(group)); }

Index3 LaunchLayout::global_id(uint64_t group, uint32_t lane) const {
  const Index3 first = group_id(group);
  Index3 id = position(lane, group_size(group));
  for (int d = 0; d < 3; ++d) id[d] += range.offset[d] + first[d] * range.local[d];
  return id;
}

bool Chunk::all_finished() const {
  uint32_t all = finished;
  for (const uint32_t count : counts) all &= count;
  return all != 0;
}

uint32_t choose_quota(uint32_t lanes, uint64_t open_groups) {
  constexpr uint64_t records_per_chunk = 16 << 10;
  constexpr uint64_t records_in_all = 12 << 20;
  const uint64_t per_group = std::min(records_per_chunk, records_in_all / open_groups);
  return std::clamp<uint64_t>(per_group / lanes, 16, 1024);
}

}  // namespace perfcast::trace
