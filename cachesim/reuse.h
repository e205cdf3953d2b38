// The reuse-distance histogram of one stream of accesses. It gives the misses of a fully
// associative LRU cache of every size at once. Lines deeper than a limit are forgotten, so memory
// is bounded.
#pragma once

#include "cachesim/cache.h"
#include "cachesim/counts.h"
#include "cachesim/distances.h"

namespace perfcast::cachesim {

class ReuseProfiler {
 public:
  // Distances up to at least `depth` lines are told apart.
  explicit ReuseProfiler(uint64_t depth);

  // Counts `times` reads of each sector. With 0, it only makes them the most recently used.
  void access(uint64_t line, Sectors sectors, uint64_t times);
  const ReuseHistogram& histogram() const { return histogram_; }

 private:
  struct Line {
    uint32_t number = 0;  // in `stack_`
    // A sector survives only in a cache that has kept its line ever since the sector's last use.
    // So each has the bin of the deepest that the line has been since then.
    std::array<uint8_t, machines::max_sectors> bins{};
  };

  void forget_deep_lines();

  uint64_t depth_;
  LruStack stack_;
  std::unordered_map<uint64_t, Line> lines_;
  std::vector<uint32_t> free_numbers_;
  ReuseHistogram histogram_;
};

}  // namespace perfcast::cachesim
