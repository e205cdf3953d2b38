// A fully associative LRU cache that knows only times: it holds the lines whose last uses are the
// latest, and keeps one bit for each such time. The caller knows when each line was last used.
//
// Most accesses need no answer from it, so it evicts only when it is asked a question.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

namespace perfcast::cachesim {

// A time multiplied by `tick`. The low bits are the caller's. No two uses have the same time.
using Stamp = uint64_t;
inline constexpr Stamp tick = 64;

class Shadow {
 public:
  // How many ticks `make_room` can look ahead of the present.
  static constexpr uint64_t horizon = 1 << 16;

  Shadow(uint64_t lines, Stamp now);

  // Makes the stamps up to this one usable.
  void make_room(Stamp stamp) {
    if (word_of(stamp) - tail_ > mask_) [[unlikely]]
      spill(word_of(stamp) - mask_);
  }
  [[gnu::always_inline]] bool has(Stamp stamp) {
    if (stamp <= evicted_) return false;
    if (marks_ > lines_) evict();
    return stamp > evicted_;
  }
  // To use a line, `mark` the new time, which may be done early, and `replace` its last stamp.
  [[gnu::always_inline]] void mark(Stamp now) { ring_[word_of(now) & mask_] |= bit_of(now); }
  // Marks `count` ticks, or unmarks them if they are marked.
  void toggle(Stamp first, uint64_t count);
  [[gnu::always_inline]] void replace(Stamp before) {
    if (before > evicted_) {
      unmark(before);
    } else {
      ++marks_;
    }
  }
  void remove(Stamp stamp);
  // How many lines have come in.
  uint64_t fills() const { return marks_ + evictions_; }

 private:
  struct Word {
    uint64_t number;
    uint64_t bits;
  };

  static uint64_t word_of(Stamp stamp) { return stamp / tick / 64; }
  static uint64_t bit_of(Stamp stamp) { return uint64_t{1} << stamp / tick % 64; }
  [[gnu::always_inline]] void unmark(Stamp stamp) {
    if (word_of(stamp) < tail_) [[unlikely]]
      return unmark_spilled(stamp);
    ring_[word_of(stamp) & mask_] ^= bit_of(stamp);
  }
  void spill(uint64_t tail);
  void evict();
  [[gnu::cold]] void unmark_spilled(Stamp stamp);

  std::vector<uint64_t> ring_;  // the words from `tail_` on
  uint64_t mask_;
  uint64_t tail_;
  Stamp evicted_ = tick - 1;
  uint64_t lines_;
  uint64_t marks_ = 0;  // not counting the early ones
  uint64_t evictions_ = 0;
  std::deque<Word> spilled_;  // older ones, in order
};

}  // namespace perfcast::cachesim
