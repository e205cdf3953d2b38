#include "cachesim/reuse.h"

#include <algorithm>

namespace perfcast::cachesim {
namespace {

constexpr uint8_t absent = UINT8_MAX;

}  // namespace

ReuseStack::ReuseStack(uint64_t depth) : tree_(1024) {
  histogram_.reads.resize(ReuseHistogram::bin_of(depth - 1) + 1);
}

void ReuseStack::mark(uint32_t time, int change) {
  for (; time < tree_.size(); time += time & -time) tree_[time] += change;
}

uint32_t ReuseStack::marks_up_to(uint32_t time) const {
  uint32_t marks = 0;
  for (; time > 0; time &= time - 1) marks += tree_[time];
  return marks;
}

void ReuseStack::renumber() {
  const uint64_t depth = ReuseHistogram::limit(histogram_.reads.size() - 1);
  const uint32_t forgotten = lines_.size() - std::min(lines_.size(), depth);
  for (auto entry = lines_.begin(); entry != lines_.end();) {
    const uint32_t rank = marks_up_to(entry->second.time);
    entry->second.time = rank - forgotten;
    entry = rank > forgotten ? std::next(entry) : lines_.erase(entry);
  }
  now_ = lines_.size();
  tree_.assign(std::max(1024U, 3 * now_), 0);
  for (uint32_t time = 1; time < tree_.size(); ++time) {
    tree_[time] = std::min(time, now_) - std::min(time & (time - 1), now_);
  }
}

void ReuseStack::access(uint64_t line, Sectors sectors, uint64_t times) {
  if (now_ + 1 == tree_.size()) renumber();
  const auto [entry, added] = lines_.try_emplace(line);
  Line& state = entry->second;
  uint8_t bin = absent;
  if (!added) {
    bin = ReuseHistogram::bin_of(lines_.size() - marks_up_to(state.time));
    mark(state.time, -1);
  }
  mark(state.time = ++now_, 1);
  for (unsigned sector = 0; sector < state.bins.size(); ++sector) {
    uint8_t& deepest = state.bins[sector];
    deepest = std::max(deepest, bin);
    if ((sectors >> sector & 1) == 0) continue;
    (deepest < histogram_.reads.size() ? histogram_.reads[deepest] : histogram_.beyond) += times;
    deepest = 0;
  }
}

}  // namespace perfcast::cachesim
