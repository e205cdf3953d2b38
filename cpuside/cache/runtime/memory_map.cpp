#include "cpuside/cache/runtime/memory_map.h"

#include <algorithm>

namespace perfcast::cache::runtime {

namespace page_table {
std::atomic<Entry*> leaves[(address_mask >> leaf_shift) + 1];
Entry* slabs[1 << 17];
}  // namespace page_table

namespace {

using namespace page_table;
constexpr auto relaxed = std::memory_order_relaxed;

constexpr uint32_t regions_per_slab = 1024;
Region no_region;
Region* region_slabs[format::max_regions / regions_per_slab];
RegionId last_region;

void write_region(RegionId id) {
  Region& region = region_by_id(id);
  region.grown = false;
  const Mapping& mapping = region.mapping;
  add_fact({.kind = format::FactKind::region,
            .region = {id, mapping.area, mapping.thread_key, mapping.ordinal, region.extent,
                       region.site, region.instance, region.largest}});
}

// Null if there is no memory for it.
Entry* entry_of(uint64_t address) {
  std::atomic<Entry*>& leaf = leaves[(address & address_mask) >> leaf_shift];
  if (leaf.load(std::memory_order_acquire) == nullptr) {
    const GlobalLock lock;
    if (leaf == nullptr) leaf = map_array<Entry>((1 << leaf_shift) / page_bytes);
    if (leaf == nullptr) return nullptr;
  }
  return leaf.load(relaxed) + index_in_leaf(address);
}

// Splits the page into pieces. Returns its new entry, or zero if there is no memory.
uint32_t split_page(Entry& page) {
  static uint32_t split_pages;
  const GlobalLock lock;
  uint32_t before = page;
  if ((before & is_split) != 0) return before;
  if (split_pages / pages_per_slab == std::size(slabs)) {
    stop_recording("keep track of", "so many blocks", ENOMEM);
    return 0;
  }
  Entry*& slab = slabs[split_pages / pages_per_slab];
  if (slab == nullptr) slab = map_array<Entry>(pages_per_slab * pieces_per_page);
  if (slab == nullptr) return 0;
  const uint32_t entry = is_split | split_pages++;
  for (uint32_t i = 0; i < pieces_per_page; ++i) pieces_of(entry)[i].store(before, relaxed);
  page = entry;
  return entry;
}

}  // namespace

void Region::grow_to(uint64_t end, uint64_t block_bytes) {
  if (end - mapping.base <= extent.load(relaxed) && block_bytes <= largest.load(relaxed)) return;
  const GlobalLock lock;
  extent = std::max<uint64_t>(extent, end - mapping.base);
  largest = std::max<uint64_t>(largest, block_bytes);
  grown = true;
}

Region& region_by_id(RegionId id) {
  return id != 0 ? region_slabs[id / regions_per_slab][id % regions_per_slab] : no_region;
}

RegionId intern_region(const Mapping& mapping, uint64_t site, uint64_t instance,
                       uint64_t size_class) {
  static Table<RegionId> known;
  const GlobalLock lock;
  RegionId& id = known[hash_words({static_cast<uint64_t>(mapping.area), mapping.thread_key,
                                   mapping.ordinal, mapping.base, site, instance, size_class})];
  if (id != 0) return id;
  if (last_region + 1 == format::max_regions) {
    stop_recording("keep track of", "so many mappings", ENOMEM);
    return 0;
  }
  Region*& slab = region_slabs[(last_region + 1) / regions_per_slab];
  if (slab == nullptr) slab = map_array<Region>(regions_per_slab);
  if (slab == nullptr) return 0;
  id = ++last_region;
  new (&region_by_id(id)) Region{mapping, site, instance};
  return id;
}

void announce(RegionId id) {
  Region& region = region_by_id(id);
  if (region.announced) return;
  const GlobalLock lock;
  if (!region.announced) write_region(id);
  region.announced = true;
}

void announce_growth() {
  const GlobalLock lock;
  for (RegionId id = 1; id <= last_region; ++id) {
    if (region_by_id(id).announced && region_by_id(id).grown) write_region(id);
  }
}

void forget_announcements() {
  for (RegionId id = 1; id <= last_region; ++id) region_by_id(id).announced = false;
}

void assign_range(uint64_t begin, uint64_t end, RegionId id) {
  while (begin < end) {
    const uint64_t stop = std::min(end, round_up(begin + 1, page_bytes));
    Entry* page = entry_of(begin);
    if (page == nullptr) return;
    uint32_t entry = page->load(std::memory_order_acquire);
    // The first block in a page takes all of it, so that blocks of one site need no pieces.
    const bool takes_page = entry == 0 || ((entry & is_split) == 0 && stop - begin == page_bytes);
    if (entry != id && !(takes_page && page->compare_exchange_strong(entry, id))) {
      if ((entry & is_split) == 0) entry = split_page(*page);
      if (entry == 0) return;
      Entry* pieces = pieces_of(entry);
      for (uint64_t i = begin % page_bytes / 16; i <= (stop - 1) % page_bytes / 16; ++i) {
        pieces[i].store(id, relaxed);
      }
    }
    begin = stop;
  }
}

void assign_unowned(uint64_t begin, uint64_t end, RegionId id) {
  for (; begin < end; begin += page_bytes) {
    uint32_t none = 0;
    if (Entry* page = entry_of(begin)) page->compare_exchange_strong(none, id);
  }
}

RegionId intern_mapping(const Mapping& mapping, uint64_t end) {
  const RegionId id = intern_region(mapping);
  region_by_id(id).grow_to(end, 0);
  return id;
}

void add_mapping(const Mapping& mapping, uint64_t end) {
  assign_range(mapping.base, end, intern_mapping(mapping, end));
}

}  // namespace perfcast::cache::runtime
