#include "cachesim/lru_cache.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"

namespace perfcast::cachesim {

LruCache::LruCache(const machines::CacheLevel& level)
    : set_mask_(level.sets() - 1),
      masks_(level.index == machines::Indexing::modulo && std::has_single_bit(level.sets())),
      index_(level),
      line_limit_(address_limit / level.line) {
  nodes_.reserve(2 * level.lines());
  const auto add_ring = [&](uint32_t size) {
    const uint32_t first = nodes_.size();
    const uint32_t last = first + size - 1;
    for (uint32_t id = first; id <= last; ++id)
      nodes_.push_back(
          {.newer = id == last ? first : id + 1, .older = id == first ? last : id - 1});
    return first;
  };
  for (uint64_t set = 0; set < level.sets(); ++set) oldest_.push_back(add_ring(level.ways));
  oldest_shadow_ = add_ring(level.lines());
}

LruCache::Page& LruCache::add_page(uint64_t line) {
  base::require(line < line_limit_, "the trace is damaged: it has an address above 2^40");
  const uint64_t region = line / page_lines / region_pages;
  if (region >= regions_.size()) regions_.resize(region + 1);
  if (!regions_[region]) regions_[region] = std::make_unique<Region>();
  if (free_leaves_.empty() && leaves_.size() >= leaf_limit_) collect_leaves();
  if (free_leaves_.empty()) free_leaves_.push_back(&leaves_.emplace_back());
  Page& page = (*regions_[region])[line / page_lines % region_pages];
  page.leaf = free_leaves_.back();  // its old hints do no harm
  page.leaf->page = &page;
  free_leaves_.pop_back();
  return page;
}

void LruCache::collect_leaves() {
  for (const Node& node : nodes_) {
    if (node.line != no_line) find_page(node.line)->leaf->in_use = true;
  }
  for (Leaf& leaf : leaves_) {
    if (std::exchange(leaf.in_use, false)) continue;
    leaf.page->leaf = nullptr;
    free_leaves_.push_back(&leaf);
  }
  leaf_limit_ = std::max(leaf_limit_, 2 * (leaves_.size() - free_leaves_.size()));
}

uint32_t LruCache::clean(uint64_t line) {
  return std::exchange(nodes_[find(line)->node].writer, no_writer);
}

void LruCache::invalidate(uint64_t line) {
  const auto make_free = [&](uint32_t& oldest, uint32_t id) {
    if (nodes_[id].line != line) return;
    touch(oldest, id);
    oldest = id;
    nodes_[id].line = no_line;
    nodes_[id].writer = no_writer;
  };
  const Hint hint = *find(line);
  make_free(oldest_[set_of(line)], hint.node);
  make_free(oldest_shadow_, hint.shadow);
}

}  // namespace perfcast::cachesim
