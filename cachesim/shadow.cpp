#include "cachesim/shadow.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace perfcast::cachesim {

Shadow::Shadow(uint64_t lines, Stamp now)
    : ring_(std::bit_ceil(std::max(2 * horizon, 16 * lines)) / 64),
      mask_(ring_.size() - 1),
      tail_(word_of(now)),
      lines_(lines) {}

void Shadow::toggle(Stamp first, uint64_t count) {
  while (count > 0) {
    const uint64_t some = std::min(count, 64 - first / tick % 64);
    ring_[word_of(first) & mask_] ^= (UINT64_MAX >> (64 - some)) * bit_of(first);
    first += some * tick;
    count -= some;
  }
}

void Shadow::evict() {
  uint64_t excess = marks_ - std::min(marks_, lines_);
  marks_ -= excess;
  evictions_ += excess;
  // Returns whether there is more to evict.
  const auto evict_from = [&](uint64_t number, uint64_t& bits) {
    if (excess > 64) {
      excess -= std::popcount(std::exchange(bits, 0));
      return true;
    }
    for (; excess > 0 && bits != 0; --excess, bits &= bits - 1)
      evicted_ = (64 * number + std::countr_zero(bits) + 1) * tick - 1;
    return excess > 0;
  };
  for (; !spilled_.empty(); spilled_.pop_front()) {
    if (!evict_from(spilled_.front().number, spilled_.front().bits)) return;
  }
  while (evict_from(tail_, ring_[tail_ & mask_])) ++tail_;
}

void Shadow::spill(uint64_t tail) {
  evict();
  for (; tail_ < tail; ++tail_) {
    if (uint64_t& bits = ring_[tail_ & mask_]; bits != 0)
      spilled_.push_back({tail_, std::exchange(bits, 0)});
  }
  if (spilled_.size() > 2 * lines_)
    std::erase_if(spilled_, [](const Word& word) { return word.bits == 0; });
}

void Shadow::unmark_spilled(Stamp stamp) {
  std::ranges::lower_bound(spilled_, word_of(stamp), {}, &Word::number)->bits ^= bit_of(stamp);
}

void Shadow::remove(Stamp stamp) {
  if (!has(stamp)) return;
  unmark(stamp);
  --marks_;
  ++evictions_;
}

}  // namespace perfcast::cachesim
