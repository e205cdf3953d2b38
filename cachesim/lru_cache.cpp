#include "cachesim/lru_cache.h"

#include <cmath>
#include <utility>

namespace perfcast::cachesim {
namespace {

constexpr uint64_t no_tag = UINT64_MAX;
constexpr size_t leaves_worth_forgetting = 4096;

}  // namespace

LruCache::LruCache(const machines::CacheLevel& level)
    : table_(level.line),
      width_((uint64_t{level.ways} + 7) / 8 * 8),
      set_mask_(level.sets() - 1),
      masks_(level.index == machines::Indexing::modulo && std::has_single_bit(level.sets())),
      shape_(masks_ && level.line == 64 && width_ <= 16 ? width_ : 0),
      shadow_(level.lines(), first_stamp),
      index_(level) {
  ways_.assign(level.sets() * 2 * width_, no_tag);
  for (size_t set = 0; set < ways_.size(); set += 2 * width_) {
    for (uint32_t way = 0; way < width_; ++way)
      ways_[set + way] = way < level.ways ? empty_stamp + way : std::bit_cast<Stamp>(HUGE_VAL);
  }
}

Stamp& LruCache::add(uint64_t line) {
  // Forgetting visits every stamp and way, so it waits until enough misses have paid for that.
  // Under scattered accesses the table grows instead.
  const uint64_t cost = table_.leaves() * StampTable::leaf_lines / 16 + ways_.size() / 2;
  if (table_.would_grow() && table_.leaves() >= leaves_worth_forgetting &&
      shadow_.fills() - fills_when_forgotten_ >= cost) {
    std::vector<uint64_t> lines;
    for (size_t set = 0; set < ways_.size(); set += 2 * width_) {
      for (const uint64_t tag : std::span(ways_).subspan(set + width_, width_)) {
        if (tag != no_tag) lines.push_back(tag >> writer_bits);
      }
    }
    table_.forget([&](Stamp stamp) { return shadow_.has(stamp); }, lines);
    fills_when_forgotten_ = shadow_.fills();
  }
  return table_.add(line);
}

uint32_t LruCache::clean(uint64_t line) {
  uint64_t& tag = ways_[set_of<0>(line) + width_ + *table_.find(line) % tick];
  return std::exchange(tag, tag | no_writer) & no_writer;
}

std::vector<uint64_t> LruCache::dirty_lines() const {
  std::vector<uint64_t> lines;
  for (size_t set = 0; set < ways_.size(); set += 2 * width_) {
    for (const uint64_t tag : std::span(ways_).subspan(set + width_, width_)) {
      if ((tag & no_writer) != no_writer) lines.push_back(tag >> writer_bits);
    }
  }
  std::ranges::sort(lines);
  return lines;
}

void LruCache::invalidate(uint64_t line) {
  const Stamp stamp = std::exchange(*table_.find(line), StampTable::long_ago);
  uint64_t* const way = &ways_[set_of<0>(line) + stamp % tick];
  *way = empty_stamp + stamp % tick;
  way[width_] = no_tag;
  shadow_.remove(stamp);
}

}  // namespace perfcast::cachesim
