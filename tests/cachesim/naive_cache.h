// The cache of cachesim/cache.h, written the slow and obvious way.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "cachesim/cache.h"

namespace perfcast::cachesim {

// One cache, without any classification of misses.
class PlainCache {
 public:
  PlainCache(const machines::CacheLevel& level, uint64_t seed)
      : level_(level),
        set_of_(level),
        sets_(level.sets(), Set{.ways = std::vector<Way>(level.ways)}),
        random_(seed) {}

  Outcome access(uint64_t line, Sectors sectors, bool writes, uint32_t writer) {
    using machines::WritePolicy;
    const WritePolicy policy = level_.write;
    Set& set = sets_[set_of_(line)];
    auto way = std::ranges::find_if(set.ways,
                                    [&](const Way& w) { return w.valid != 0 && w.line == line; });
    const bool present = way != set.ways.end();
    Outcome outcome{.missed = static_cast<Sectors>(present ? sectors & ~way->valid : sectors)};
    if (writes && policy == WritePolicy::evict) {
      if (present) *way = {};
      outcome.passes = true;
      return outcome;
    }
    const bool allocates = !writes || policy == WritePolicy::back || policy == WritePolicy::through;
    const bool keeps = writes && (policy == WritePolicy::back ||
                                  (policy == WritePolicy::back_no_allocate && outcome.missed == 0));
    outcome.passes = writes && !keeps;
    if (!present && !allocates) return outcome;
    if (!present) {
      way = std::ranges::find(set.ways, 0, &Way::valid);
      if (way == set.ways.end()) way = set.ways.begin() + victim(set);
      outcome.evicted = {way->line, way->writer, way->dirty};
      *way = {.line = line, .filled = ++clock_};
    }
    way->used = set.last_use[way - set.ways.begin()] = ++clock_;
    ++way->uses;
    if (allocates) way->valid |= sectors;
    if (allocates && (!writes || level_.write_fetch)) outcome.fetch = outcome.missed;
    if (keeps) {
      way->dirty |= sectors;
      way->writer = writer;
    }
    return outcome;
  }

  bool has(uint64_t line) { return find(line) != nullptr; }
  WriteBack clean(uint64_t line) {
    Way* way = find(line);
    return way == nullptr ? WriteBack{}
                          : WriteBack{line, way->writer, std::exchange(way->dirty, 0)};
  }
  void invalidate(uint64_t line) {
    if (Way* way = find(line)) *way = {};
  }

 private:
  struct Way {
    uint64_t line = 0;
    uint64_t filled = 0;
    uint64_t used = 0;
    uint64_t uses = 0;
    uint32_t writer = 0;
    Sectors valid = 0;
    Sectors dirty = 0;
  };
  struct Set {
    std::vector<Way> ways;
    std::map<ptrdiff_t, uint64_t> last_use;  // by way, whatever it held
    size_t evictions = 0;
  };

  Way* find(uint64_t line) {
    for (Way& way : sets_[set_of_(line)].ways) {
      if (way.valid != 0 && way.line == line) return &way;
    }
    return nullptr;
  }

  ptrdiff_t victim(Set& set) {
    using machines::Replacement;
    const auto least = [&](auto key) {
      return std::ranges::min_element(set.ways, {}, key) - set.ways.begin();
    };
    switch (level_.policy) {
      case Replacement::lru: return least(&Way::used);
      case Replacement::fifo: return least(&Way::filled);
      case Replacement::mru: return least([](const Way& way) { return ~way.used; });
      case Replacement::lfu:
        return least([](const Way& way) { return std::pair(way.uses, way.used); });
      case Replacement::random: return random_.below(level_.ways);
      case Replacement::cycle: return level_.victims[set.evictions++ % level_.victims.size()];
      case Replacement::plru: break;
    }
    // Again and again, go into the half that was not used last.
    ptrdiff_t low = 0;
    for (ptrdiff_t high = level_.ways; high - low > 1;) {
      ptrdiff_t latest = low;
      for (ptrdiff_t way = low; way < high; ++way) {
        if (set.last_use[way] > set.last_use[latest]) latest = way;
      }
      const ptrdiff_t middle = (low + high) / 2;
      (latest < middle ? low : high) = middle;
    }
    return low;
  }

  machines::CacheLevel level_;
  SetIndex set_of_;
  std::vector<Set> sets_;
  base::Random random_;
  uint64_t clock_ = 0;
};

inline machines::CacheLevel fully_associative(machines::CacheLevel level, uint64_t lines) {
  level.size = lines * level.line;
  level.ways = lines;
  level.slices = 1;
  level.policy = machines::Replacement::lru;
  return level;
}

// Classifies misses by their definitions, with two more caches. `all_lines` is how many lines the
// accesses can name, so that a cache of that many has no limit.
class NaiveCache {
 public:
  NaiveCache(const machines::CacheLevel& level, uint64_t seed, uint64_t all_lines)
      : real_(level, seed),
        same_size_(fully_associative(level, level.lines()), seed),
        endless_(fully_associative(level, all_lines), seed) {}

  Outcome access(uint64_t line, Sectors sectors, bool writes, uint32_t writer) {
    Outcome outcome = real_.access(line, sectors, writes, writer);
    outcome.cold = outcome.missed & endless_.access(line, sectors, writes, writer).missed;
    outcome.conflict =
        outcome.missed & ~outcome.cold & ~same_size_.access(line, sectors, writes, writer).missed;
    return outcome;
  }

 private:
  PlainCache real_;
  PlainCache same_size_;
  PlainCache endless_;
};

}  // namespace perfcast::cachesim
