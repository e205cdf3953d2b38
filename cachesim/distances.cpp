#include "cachesim/distances.h"

#include <algorithm>

#include "base/error.h"

namespace perfcast::cachesim {
namespace {

constexpr uint32_t unsettled_words = 4;

}  // namespace

ReuseDistances::Page ReuseDistances::find_page(uint64_t page) {
  const auto [entry, added] = pages_.try_emplace(page, times_.size());
  if (added) {
    base::require(times_.size() < 1U << 29, "the data spans more than 2^29 lines");
    times_.resize(times_.size() + page_lines);
  }
  return {page, entry->second};
}

void ReuseDistances::count(uint32_t word, int change) {
  for (++word; word < tree_.size(); word += word & -word) tree_[word] += change;
}

uint32_t ReuseDistances::marks_up_to(uint32_t time) const {
  uint32_t marks = std::popcount(marks_[time / 64] << (63 - time % 64));
  for (uint32_t word = time / 64; word > 0; word &= word - 1) marks += tree_[word];
  return marks;
}

uint32_t ReuseDistances::distance(uint32_t number) const {
  const uint32_t time = times_[number];
  if (time == 0) return never_used;
  if (time / 64 < settled_) return used_ - marks_up_to(time) + 1;
  uint32_t marks = std::popcount(marks_[time / 64] >> time % 64);
  for (uint32_t word = time / 64 + 1; word <= now_ / 64; ++word)
    marks += std::popcount(marks_[word]);
  return marks;
}

uint32_t ReuseDistances::move_up(uint32_t number) {
  if (now_ + 1 == 64 * marks_.size()) renumber();
  const uint32_t found = distance(number);
  uint32_t& time = times_[number];
  if (time == 0) {
    ++used_;
  } else {
    marks_[time / 64] &= ~(1ULL << time % 64);
    if (time / 64 < settled_) count(time / 64, -1);
  }
  time = ++now_;
  marks_[time / 64] |= 1ULL << time % 64;
  for (; settled_ + unsettled_words < now_ / 64; ++settled_)
    count(settled_, std::popcount(marks_[settled_]));
  return found;
}

// Times become ranks, with room for many times as many uses as there are lines.
void ReuseDistances::renumber() {
  std::vector<uint32_t> before(marks_.size());
  for (size_t word = 1; word < marks_.size(); ++word)
    before[word] = before[word - 1] + std::popcount(marks_[word - 1]);
  for (uint32_t& time : times_) {
    if (time != 0) time = before[time / 64] + std::popcount(marks_[time / 64] << (63 - time % 64));
  }
  now_ = used_;
  marks_.assign(std::max<size_t>(1024, times_.size() / 16), 0);
  std::fill_n(marks_.begin(), now_ / 64, ~0ULL);
  marks_[now_ / 64] = ~0ULL >> (63 - now_ % 64);
  marks_[0] &= ~1ULL;
  tree_.assign(marks_.size() + 1, 0);
  for (settled_ = 0; settled_ < now_ / 64; ++settled_)
    count(settled_, std::popcount(marks_[settled_]));
}

}  // namespace perfcast::cachesim
