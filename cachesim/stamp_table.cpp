#include "cachesim/stamp_table.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace perfcast::cachesim {

StampTable::StampTable(uint32_t line_bytes) : line_limit_(address_limit / line_bytes) {
  regions_.push_back(std::make_unique<Region>());
  top_.assign(line_limit_ / leaf_lines / region_leaves + 1, regions_[0].get());
}

Stamp& StampTable::add(uint64_t line) {
  base::require(line < line_limit_, "the trace is damaged: it has an address above 2^40");
  const uint64_t number = line / leaf_lines;
  if (Region*& region = top_[number / region_leaves]; region == regions_[0].get())
    region = regions_.emplace_back(std::make_unique<Region>()).get();
  if (free_.empty()) {
    HugePageVector<Leaf>& more =
        leaves_.emplace_back(leaf_count_ < 256 ? 16 : huge_page / sizeof(Leaf));
    for (size_t i = more.size(); i-- > 0;) free_.push_back(&more[i]);
    leaf_count_ += more.size();
  }
  Leaf& leaf = *(slot_of(number) = free_.back());
  free_.pop_back();
  leaf.number = number;
  const auto entry = forgotten_.find(number);
  const auto used = entry == forgotten_.end() ? std::bitset<leaf_lines>() : entry->second;
  leaf.stamps.fill(used.any() ? long_ago : never);
  if (used.any() && !used.all()) {
    for (size_t i = 0; i < leaf_lines; ++i) leaf.stamps[i] = used[i] ? long_ago : never;
  }
  return leaf.stamps[line % leaf_lines];
}

void StampTable::forget(const std::function<bool(Stamp)>& matters,
                        std::span<const uint64_t> lines_to_keep) {
  for (const uint64_t line : lines_to_keep) slot_of(line / leaf_lines)->kept = true;
  for (HugePageVector<Leaf>& some : leaves_) {
    for (Leaf& leaf : some) {
      if (std::exchange(leaf.kept, false) || matters(std::ranges::max(leaf.stamps))) continue;
      std::bitset<leaf_lines>& used = forgotten_[leaf.number].set();
      for (size_t i = 0; i < leaf_lines; ++i) {
        if (leaf.stamps[i] == never) used.reset(i);
      }
      slot_of(leaf.number) = nullptr;
      free_.push_back(&leaf);
    }
  }
}

}  // namespace perfcast::cachesim
