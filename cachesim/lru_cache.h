// A special case of Cache that most CPUs need: LRU, write-back, no sectors. It gives the same
// answers several times faster, and lets a loop make all its uses of a line in one step.
//
// Each line has a stamp: the time of its last use, and its way. The line is present if that way has
// the same stamp, so a hit searches nothing and an eviction erases nothing.
#pragma once

#include <algorithm>
#include <bit>

#include "cachesim/set_index.h"
#include "cachesim/stamp_table.h"

namespace perfcast::cachesim {

enum class Cause : uint8_t { cold, capacity, conflict, coherence };

inline constexpr unsigned writer_bits = 26;
inline constexpr uint32_t no_writer = (1U << writer_bits) - 1;

class LruCache {
 public:
  static bool supports(const machines::CacheLevel& level) {
    return level.policy == machines::Replacement::lru &&
           level.write == machines::WritePolicy::back && level.ways <= tick && level.line >= 8;
  }
  explicit LruCache(const machines::CacheLevel& level);

  // The hot functions are compiled for the usual shapes: 8 or 16, for at most that many ways of
  // 64-byte lines in a power of two of sets. Shape 0 fits any cache.
  unsigned shape() const { return shape_; }
  Shadow& shadow() { return shadow_; }

  // Advances the clock by `count` ticks, at most Shadow::horizon, and returns the first of them.
  Stamp take_ticks(uint64_t count) {
    now_ += count * tick;
    shadow_.make_room(now_);
    return now_ - count * tick;
  }

  // A read has `no_writer`. A miss calls missed(cause, the victim's line, the victim's writer).
  template <class Missed>
  [[gnu::always_inline]] void access(uint64_t line, uint32_t writer, const Missed& missed) {
    const Stamp now = take_ticks(1);
    shadow_.mark(now);
    access_at<0>(line, writer, now, missed);
  }
  // The caller has marked `now` in the shadow.
  template <unsigned shape, class Missed>
  [[gnu::always_inline]] void access_at(uint64_t line, uint32_t writer, Stamp now,
                                        const Missed& missed) {
    Stamp& entry = entry_of(line);
    const Stamp before = entry;
    uint64_t* const set = &ways_[set_of<shape>(line)];
    if (uint64_t* const way = set + before % tick; *way == before) {
      *way = entry = now + before % tick;
      if (writer != no_writer) way[width<shape>()] = line << writer_bits | writer;
      shadow_.replace(before);
    } else {
      fill<shape>(set, oldest_of<shape>(set), line << writer_bits | writer, entry, now, missed);
    }
  }

  void prepare_to_hold() { written_.resize(ways_.size()); }
  // Makes all of a loop's accesses to a line at once, by stamping it with the time of the `last`.
  // Other lines may be held in this way too, and so look newer than they are. Therefore, if the
  // victim's stamp is `recent` or later, it does nothing and returns false.
  template <unsigned shape, class Missed>
  [[gnu::always_inline]] bool hold(uint64_t line, uint32_t writer, Stamp last, Stamp recent,
                                   const Missed& missed) {
    Stamp& entry = entry_of(line);
    const Stamp before = entry;
    const uint64_t first = set_of<shape>(line);
    uint64_t* const set = &ways_[first];
    if (uint64_t* const way = set + before % tick; *way == before) {
      if (writer != no_writer && last > written_[first + before % tick]) {
        written_[first + before % tick] = last;
        way[width<shape>()] = line << writer_bits | writer;
      }
      if (before > last) return true;
      *way = entry = last + before % tick;
      shadow_.mark(last);
      shadow_.replace(before);
      return true;
    }
    const Stamp oldest = oldest_of<shape>(set);
    if (oldest >= recent) return false;
    if (writer != no_writer) written_[first + oldest % tick] = last;
    shadow_.mark(last);
    fill<shape>(set, oldest, line << writer_bits | writer, entry, last, missed);
    return true;
  }

  // Software prefetches of the simulator's own tables, for an access that comes soon. The second
  // is worth it when the simulated sets do not fit in this machine's caches.
  [[gnu::always_inline]] void prefetch_stamp(uint64_t line) const {
    __builtin_prefetch(table_.find(line));
  }
  template <unsigned shape>
  [[gnu::always_inline]] void prefetch_set(uint64_t line) const {
    const uint64_t* const set = &ways_[set_of<shape>(line)];
    for (unsigned way = 0; way < 2 * width<shape>(); way += 8) __builtin_prefetch(set + way);
  }

  bool has(uint64_t line) const {
    const Stamp* stamp = table_.find(line);
    return stamp != nullptr && ways_[set_of<0>(line) + *stamp % tick] == *stamp;
  }
  // The line must be present. Returns its last writer, or `no_writer` if it was clean.
  uint32_t clean(uint64_t line);
  void invalidate(uint64_t line);
  // In order of address.
  std::vector<uint64_t> dirty_lines() const;

 private:
  // Stamps this large sort the same when read as doubles, whose minimum takes one instruction.
  static constexpr Stamp empty_stamp = Stamp{1} << 61;
  static constexpr Stamp first_stamp = 2 * empty_stamp;

  template <unsigned shape>
  uint64_t width() const {
    return shape != 0 ? shape : width_;
  }
  // Where the line's set starts in `ways_`.
  template <unsigned shape>
  [[gnu::always_inline]] uint64_t set_of(uint64_t line) const {
    return (shape != 0 || masks_ ? line & set_mask_ : index_(line)) * 2 * width<shape>();
  }
  [[gnu::always_inline]] Stamp& entry_of(uint64_t line) {
    Stamp* entry = table_.find(line);
    return entry != nullptr ? *entry : add(line);
  }
  template <unsigned shape>
  [[gnu::always_inline]] Stamp oldest_of(const uint64_t* set) const {
    using Pair = double __attribute__((vector_size(16), may_alias));
    const auto least = [](auto a, auto b) { return a < b ? a : b; };
    const auto of_eight = [&](uint64_t way) {
      const Pair* pairs = reinterpret_cast<const Pair*>(set + way);
      return least(least(pairs[0], pairs[1]), least(pairs[2], pairs[3]));
    };
    Pair oldest = of_eight(0);
    for (uint64_t way = 8; way < width<shape>(); way += 8) oldest = least(oldest, of_eight(way));
    return std::bit_cast<Stamp>(least(oldest[0], oldest[1]));
  }
  template <unsigned shape, class Missed>
  [[gnu::always_inline]] void fill(uint64_t* set, Stamp oldest, uint64_t tag, Stamp& entry,
                                   Stamp now, const Missed& missed) {
    const Stamp before = entry;
    uint64_t* const way = set + oldest % tick;
    const uint64_t victim = way[width<shape>()];
    way[width<shape>()] = tag;
    *way = entry = now + oldest % tick;
    const Cause cause = shadow_.has(before)           ? Cause::conflict
                        : before == StampTable::never ? Cause::cold
                                                      : Cause::capacity;
    shadow_.replace(before);
    missed(cause, victim >> writer_bits, victim & no_writer);
  }
  [[gnu::cold]] Stamp& add(uint64_t line);

  StampTable table_;
  HugePageVector<uint64_t> ways_;  // by set: the stamps, then the tags, each a line and its writer
  std::vector<Stamp> written_;     // indexed like the stamps: until when a store holds the way
  Stamp now_ = first_stamp;
  uint64_t width_;  // a multiple of 8; the padding ways are never the oldest
  uint64_t set_mask_;
  bool masks_;
  unsigned shape_;
  Shadow shadow_;
  SetIndex index_;
  uint64_t fills_when_forgotten_ = 0;
};

}  // namespace perfcast::cachesim
