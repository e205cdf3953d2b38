#include "cachesim/distances.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"

namespace perfcast::cachesim {
namespace {

constexpr uint32_t recent_words = 4;

}  // namespace

ReuseDistances::Page ReuseDistances::find_page(uint64_t page) {
  const auto [entry, added] = pages_.try_emplace(page, numbers());
  if (added) add_numbers(page_lines);
  return {page, entry->second};
}

uint32_t LruStack::add_numbers(uint32_t count) {
  base::require(times_.size() < 1U << 29, "the data spans more than 2^29 lines");
  times_.resize(times_.size() + count);
  return times_.size() - count;
}

void LruStack::add_to_tree(uint32_t word, int change) {
  for (++word; word < tree_.size(); word += word & -word) tree_[word] += change;
}

uint32_t LruStack::marks_up_to(uint32_t time) const {
  uint32_t marks = std::popcount(marks_[time / 64] << (63 - time % 64));
  for (uint32_t word = time / 64; word > 0; word &= word - 1) marks += tree_[word];
  return marks;
}

uint32_t LruStack::distance(uint32_t number) const {
  const uint32_t time = times_[number];
  if (time == 0) return never_used;
  if (time / 64 < words_in_tree_) return used_ - marks_up_to(time) + 1;
  uint32_t marks = std::popcount(marks_[time / 64] >> time % 64);
  for (uint32_t word = time / 64 + 1; word <= now_ / 64; ++word)
    marks += std::popcount(marks_[word]);
  return marks;
}

[[gnu::always_inline]] inline void LruStack::unmark(uint32_t time) {
  marks_[time / 64] &= ~(1ULL << time % 64);
  if (time / 64 < words_in_tree_) add_to_tree(time / 64, -1);
}

void LruStack::forget(uint32_t number) {
  unmark(std::exchange(times_[number], 0));
  --used_;
}

uint32_t LruStack::move_to_top(uint32_t number) {
  if (now_ + 1 == 64 * marks_.size()) compact_times();
  const uint32_t found = distance(number);
  uint32_t& time = times_[number];
  if (time == 0) {
    ++used_;
  } else {
    unmark(time);
  }
  time = ++now_;
  marks_[time / 64] |= 1ULL << time % 64;
  for (; words_in_tree_ + recent_words < now_ / 64; ++words_in_tree_)
    add_to_tree(words_in_tree_, std::popcount(marks_[words_in_tree_]));
  return found;
}

// Replaces each time by its rank, and leaves room for several times as many uses as there are
// lines.
void LruStack::compact_times() {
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
  for (words_in_tree_ = 0; words_in_tree_ < now_ / 64; ++words_in_tree_)
    add_to_tree(words_in_tree_, std::popcount(marks_[words_in_tree_]));
}

}  // namespace perfcast::cachesim
