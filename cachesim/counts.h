// What the caches count, in each level's own unit: its sector, or its line if it has none.
#pragma once

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace perfcast::cachesim {

struct LevelCounts {
  uint64_t read_hits = 0;
  uint64_t read_misses = 0;
  uint64_t write_hits = 0;
  uint64_t write_misses = 0;
  uint64_t write_backs = 0;
  // Every miss is one of these. Cold: a cache without limit, empty when the launch began, would
  // miss too. Conflict: a fully associative LRU cache of this size would have hit.
  uint64_t cold = 0;
  uint64_t capacity = 0;
  uint64_t conflict = 0;
  uint64_t in_flight = 0;  // reads, among those above, of data that was still in flight

  uint64_t reads() const { return read_hits + read_misses; }
  uint64_t writes() const { return write_hits + write_misses; }
  uint64_t misses() const { return read_misses + write_misses; }

  LevelCounts& operator+=(const LevelCounts& other) {
    read_hits += other.read_hits;
    read_misses += other.read_misses;
    write_hits += other.write_hits;
    write_misses += other.write_misses;
    write_backs += other.write_backs;
    cold += other.cold;
    capacity += other.capacity;
    conflict += other.conflict;
    in_flight += other.in_flight;
    return *this;
  }
  bool operator==(const LevelCounts&) const = default;
};

struct DramCounts {
  uint64_t read_bytes = 0;
  uint64_t write_bytes = 0;

  DramCounts& operator+=(const DramCounts& other) {
    read_bytes += other.read_bytes;
    write_bytes += other.write_bytes;
    return *this;
  }
};

// A level's reads by reuse distance: how many other lines were used since the data's last use.
struct ReuseHistogram {
  // reads[i] have a distance of at least limit(i - 1) and below limit(i), so they would hit in a
  // fully associative LRU cache of limit(i) lines.
  std::vector<uint64_t> reads;
  uint64_t beyond = 0;  // first uses, and distances above the last limit

  // 1, 2, 3, 4, 6, 8, 12, 16, 24, ...
  static uint64_t limit(size_t bin) {
    return bin == 0 ? 1 : uint64_t{3 - bin % 2} << ((bin - 1) / 2);
  }
  // The first bin whose limit is above the distance.
  static uint8_t bin_of(uint64_t distance) {
    if (distance < 2) return distance;
    const unsigned top = std::bit_width(distance) - 1;
    return 2 * top + (distance >> (top - 1) & 1);
  }

  ReuseHistogram& operator+=(const ReuseHistogram& other) {
    if (reads.size() < other.reads.size()) reads.resize(other.reads.size());
    for (size_t i = 0; i < other.reads.size(); ++i) reads[i] += other.reads[i];
    beyond += other.beyond;
    return *this;
  }
};

}  // namespace perfcast::cachesim
