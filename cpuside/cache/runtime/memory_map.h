// Maps each address to its region, which is the part of one mapping that belongs to one object.
// It is a page table. A page that several objects share is split into pieces of 16 bytes. Looking
// up takes no lock. Freeing memory erases nothing, so buffered records still find their region.
#pragma once

#include "cpuside/cache/runtime/output.h"
#include "cpuside/cache/runtime/system.h"

namespace perfcast::cache::runtime {

// The first three fields identify the mapping in every run. `base` is its address in this run.
struct Mapping {
  format::Area area = format::Area::other;
  uint64_t thread_key = 0;
  uint64_t ordinal = 0;
  uint64_t base = 0;
};

struct Region {
  Mapping mapping;
  uint64_t site = 0;  // these are as in format::Region
  uint64_t instance = 0;
  std::atomic<uint64_t> extent = 0;
  std::atomic<uint64_t> largest = 0;
  std::atomic<bool> announced = false;
  bool grown = false;  // since it was announced

  void grow_to(uint64_t end, uint64_t block_bytes);
};

using RegionId = uint32_t;  // zero for none
Region& region_by_id(RegionId id);
// Equal arguments give the same region.
RegionId intern_region(const Mapping& mapping, uint64_t site = 0, uint64_t instance = 0,
                       uint64_t size_class = 0);
// The region of a mapping that holds no blocks, grown to reach `end`.
RegionId intern_mapping(const Mapping& mapping, uint64_t end);
// Writes the region to the recording, unless it is there.
void announce(RegionId id);
void announce_growth();
void forget_announcements();

void assign_range(uint64_t begin, uint64_t end, RegionId id);
// Assigns all its pages to that region.
void add_mapping(const Mapping& mapping, uint64_t end);
// Assigns only those pages of the range that have no region yet.
void assign_unowned(uint64_t begin, uint64_t end, RegionId id);

inline constexpr uint64_t address_mask = (uint64_t{1} << 48) - 1;

namespace page_table {

inline constexpr unsigned leaf_shift = 30;
inline constexpr uint32_t is_split = 1U << 31;  // the entry's other bits then locate its pieces
inline constexpr uint32_t pieces_per_page = page_bytes / 16;
inline constexpr uint32_t pages_per_slab = 1024;
using Entry = std::atomic<uint32_t>;
extern std::atomic<Entry*> leaves[(address_mask >> leaf_shift) + 1];
extern Entry* slabs[1 << 17];

inline Entry* pieces_of(uint32_t entry) {
  return slabs[(entry & ~is_split) / pages_per_slab] + entry % pages_per_slab * pieces_per_page;
}
inline uint64_t index_in_leaf(uint64_t address) {
  return (address & ((uint64_t{1} << leaf_shift) - 1)) / page_bytes;
}

}  // namespace page_table

// Zero if nothing is known of the address yet.
inline RegionId known_region_at(uint64_t address) {
  using namespace page_table;
  const Entry* leaf =
      leaves[(address & address_mask) >> leaf_shift].load(std::memory_order_acquire);
  if (leaf == nullptr) return 0;
  const uint32_t entry = leaf[index_in_leaf(address)].load(std::memory_order_acquire);
  if ((entry & is_split) == 0) return entry;
  return pieces_of(entry)[address % page_bytes / 16].load(std::memory_order_relaxed);
}

}  // namespace perfcast::cache::runtime
