// Reuse distances of one stream of accesses, exact, in one pass (Mattson's stack, with a Fenwick
// tree over the times of last use). They give the misses of a fully associative LRU cache of every
// size at once. Lines deeper than a limit are forgotten, so memory is bounded.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "cachesim/cache.h"
#include "cachesim/counts.h"

namespace perfcast::cachesim {

class ReuseStack {
 public:
  // Distances up to at least `depth` lines are told apart.
  explicit ReuseStack(uint64_t depth);

  // It is counted `times` times. Even with 0 it brings its sectors to the top.
  void access(uint64_t line, Sectors sectors, uint64_t times);
  const ReuseHistogram& histogram() const { return histogram_; }

 private:
  struct Line {
    uint32_t time = 0;
    // A sector survives only in a cache that kept its line all the time since the sector's own
    // last use: this is the bin of the deepest that the line has been.
    std::array<uint8_t, machines::max_sectors> bins{};
  };

  void mark(uint32_t time, int change);
  uint32_t marks_up_to(uint32_t time) const;
  void renumber();

  std::unordered_map<uint64_t, Line> lines_;
  std::vector<uint32_t> tree_;
  uint32_t now_ = 0;
  ReuseHistogram histogram_;
};

}  // namespace perfcast::cachesim
