#include "cachesim/reuse.h"

#include <algorithm>

namespace perfcast::cachesim {

ReuseProfiler::ReuseProfiler(uint64_t depth)
    : depth_(ReuseHistogram::limit(ReuseHistogram::bin_of(depth - 1))) {
  histogram_.reads.resize(ReuseHistogram::bin_of(depth - 1) + 1);
}

// The next use of such a line is beyond the last bin, whether or not it is remembered.
void ReuseProfiler::forget_deep_lines() {
  std::erase_if(lines_, [&](const auto& entry) {
    if (stack_.distance(entry.second.number) <= depth_) return false;
    stack_.forget(free_numbers_.emplace_back(entry.second.number));
    return true;
  });
}

void ReuseProfiler::access(uint64_t line, Sectors sectors, uint64_t times) {
  if (lines_.size() > 3 * depth_) forget_deep_lines();
  const auto [entry, added] = lines_.try_emplace(line);
  Line& state = entry->second;
  if (added) {
    if (free_numbers_.empty()) free_numbers_.push_back(stack_.add_numbers(1));
    state.number = free_numbers_.back();
    free_numbers_.pop_back();
  }
  // A new line's distance, `never_used`, is beyond every bin.
  const uint8_t bin = ReuseHistogram::bin_of(stack_.use(state.number) - 1);
  for (unsigned sector = 0; sector < state.bins.size(); ++sector) {
    uint8_t& deepest = state.bins[sector];
    deepest = std::max(deepest, bin);
    if ((sectors >> sector & 1) == 0) continue;
    (deepest < histogram_.reads.size() ? histogram_.reads[deepest] : histogram_.beyond) += times;
    deepest = 0;
  }
}

}  // namespace perfcast::cachesim
