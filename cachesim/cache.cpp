#include "cachesim/cache.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace perfcast::cachesim {

using machines::Replacement;
using machines::WritePolicy;

Cache::Cache(const machines::CacheLevel& level, uint64_t seed)
    : buckets_(std::bit_ceil(4 * level.lines())),
      sets_(level.sets()),
      bucket_bits_(std::countr_zero(buckets_.size())),
      orders_by_use_(level.policy == Replacement::lru || level.policy == Replacement::mru ||
                     level.policy == Replacement::lfu),
      tracks_uses_(level.policy == Replacement::lfu || level.policy == Replacement::plru),
      level_(level),
      sectors_per_line_(level.line / level.sector),
      shadow_room_(level.lines()),
      slots_(level.policy == Replacement::random || level.policy == Replacement::cycle ||
                     level.policy == Replacement::plru
                 ? level.lines()
                 : 0),
      tree_(level.policy == Replacement::plru ? level.lines() : 0),
      set_of_(level),
      random_(seed) {
  nodes_.reserve(2 * level.lines() + 2);  // so that references stay valid
  nodes_.emplace_back();
}

Outcome Cache::access(uint64_t line, Sectors sectors, Kind kind, uint32_t writer) {
  uint32_t id = find(line);
  if (id == 0) id = add_node(line);
  Node& node = nodes_[id];
  const bool writes = kind == Kind::write;
  const bool evicts = writes && level_.write == WritePolicy::evict;
  const bool allocates = !writes || level_.write_allocates();

  Outcome outcome{.missed = static_cast<Sectors>(sectors & ~node.valid)};
  if (kind != Kind::preload && (evicts || (sectors & ~node.seen) != 0)) {
    const uint64_t first = line * sectors_per_line_;
    const unsigned whole = (1U << sectors_per_line_) - 1;
    uint8_t& marks = seen_.byte_at(first);
    outcome.cold = outcome.missed & ~(marks >> first % 8);
    distinct_lines_ += allocates && (marks >> first % 8 & whole) == 0 ? 1 : 0;
    if (allocates) marks |= sectors << first % 8;
    if (evicts) marks &= ~(whole << first % 8);
    node.seen = marks >> first % 8 & whole;
  }
  outcome.conflict = outcome.missed & ~outcome.cold & node.in_shadow;

  if (evicts) {
    if (node.in_shadow != 0) remove_from_shadow(id);
    if (node.valid != 0) remove(id);
    outcome.passes = true;
    drop_if_unused(id);
    return outcome;
  }

  if (node.in_shadow != 0) {
    move_to_front<&Node::shadow>(shadow_head_, id);
  } else if (allocates) {
    install_in_shadow(id);
  }
  if (node.valid != 0) {
    touch(id);
  } else if (allocates) {
    install(id, outcome);
  }
  if (allocates) {
    node.valid |= sectors;
    node.in_shadow |= sectors;
    if (!writes || level_.write_fetch) outcome.fetch = outcome.missed;
  }
  if (writes) {
    const bool keeps = level_.write == WritePolicy::back ||
                       (level_.write == WritePolicy::back_no_allocate && outcome.missed == 0);
    outcome.passes = !keeps;
    if (keeps) {
      node.dirty |= sectors;
      node.writer = writer;
    }
  }
  if (node.valid != 0) outcome.arrival = &node.arrival;
  drop_if_unused(id);
  return outcome;
}

[[gnu::always_inline]] inline uint32_t Cache::add_node(uint64_t line) {
  uint32_t id = free_nodes_;
  if (id != 0) {
    free_nodes_ = nodes_[id].chain;
  } else {
    id = nodes_.size();
    nodes_.emplace_back();
  }
  Node& node = nodes_[id];
  uint32_t& first = buckets_[bucket(line)];
  node.line = line;
  node.seen = 0;
  node.chain = first;
  return first = id;
}

[[gnu::always_inline]] inline void Cache::drop_if_unused(uint32_t id) {
  Node& node = nodes_[id];
  if ((node.valid | node.in_shadow) != 0) return;
  uint32_t* link = &buckets_[bucket(node.line)];
  while (*link != id) link = &nodes_[*link].chain;
  *link = node.chain;
  node.chain = free_nodes_;
  free_nodes_ = id;
}

void Cache::note_use(Node& node) {
  if (level_.policy == Replacement::lfu) {
    node.uses += node.uses < UINT32_MAX ? 1 : 0;
    return;
  }
  // Each split of the ways [low, high) is at their middle, which also numbers it.
  for (uint32_t low = 0, high = level_.ways; high - low > 1;) {
    const uint32_t middle = (low + high) / 2;
    tree_[size_t{node.set} * level_.ways + middle] = node.way < middle ? 1 : 0;
    (node.way < middle ? high : low) = middle;
  }
}

[[gnu::always_inline]] inline uint32_t Cache::choose_victim(uint32_t set_number) {
  Set& set = sets_[set_number];
  const size_t first = size_t{set_number} * level_.ways;
  const uint32_t oldest = nodes_[set.head].order.previous;
  switch (level_.policy) {
    case Replacement::lru:
    case Replacement::fifo: return oldest;
    case Replacement::mru: return set.head;
    case Replacement::random: return slots_[first + random_.below(level_.ways)];
    case Replacement::cycle: {
      const uint32_t way = level_.victims[set.turn];
      if (++set.turn == level_.victims.size()) set.turn = 0;
      return slots_[first + way];
    }
    case Replacement::lfu: {  // among equals, the least recently used
      uint32_t least = oldest;
      for (uint32_t id = oldest; id != set.head && nodes_[least].uses > 1;) {
        id = nodes_[id].order.previous;
        if (nodes_[id].uses < nodes_[least].uses) least = id;
      }
      return least;
    }
    case Replacement::plru: break;
  }
  uint32_t low = 0;
  for (uint32_t high = level_.ways; high - low > 1;) {
    const uint32_t middle = (low + high) / 2;
    (tree_[first + middle] != 0 ? low : high) = middle;
  }
  return slots_[first + low];
}

[[gnu::always_inline]] inline void Cache::install(uint32_t id, Outcome& outcome) {
  Node& node = nodes_[id];
  node.set = set_of_(node.line);
  Set& set = sets_[node.set];
  if (set.filled == level_.ways) {
    const uint32_t victim = choose_victim(node.set);
    outcome.evicted_arrival = nodes_[victim].arrival.time;
    outcome.evicted = remove(victim);
    drop_if_unused(victim);
  }
  ++set.filled;
  if (!slots_.empty()) {
    uint32_t* slots = &slots_[size_t{node.set} * level_.ways];
    while (slots[set.first_free] != 0) ++set.first_free;
    node.way = set.first_free;
    slots[node.way] = id;
    if (set.filled == level_.ways) set.first_free = level_.ways;
  }
  node.uses = 0;
  node.arrival = {};
  push_front<&Node::order>(set.head, id);
  if (tracks_uses_) note_use(node);
  if (set.filled == level_.ways) prefetch_for_removal<&Node::order>(node.order.previous);
}

[[gnu::always_inline]] inline WriteBack Cache::remove(uint32_t id) {
  Node& node = nodes_[id];
  Set& set = sets_[node.set];
  const WriteBack dirty{node.line, node.writer, node.dirty};
  unlink<&Node::order>(set.head, id);
  if (!slots_.empty()) slots_[size_t{node.set} * level_.ways + node.way] = 0;
  set.first_free = std::min(set.first_free, node.way);
  --set.filled;
  node.valid = node.dirty = 0;
  return dirty;
}

[[gnu::always_inline]] inline void Cache::install_in_shadow(uint32_t id) {
  if (shadow_room_ == 0) {
    const uint32_t oldest = nodes_[shadow_head_].shadow.previous;
    remove_from_shadow(oldest);
    drop_if_unused(oldest);
  }
  --shadow_room_;
  push_front<&Node::shadow>(shadow_head_, id);
  if (shadow_room_ == 0) prefetch_for_removal<&Node::shadow>(nodes_[id].shadow.previous);
}

[[gnu::always_inline]] inline void Cache::remove_from_shadow(uint32_t id) {
  unlink<&Node::shadow>(shadow_head_, id);
  nodes_[id].in_shadow = 0;
  ++shadow_room_;
}

std::optional<uint32_t> Cache::clean(uint64_t line) {
  Node& node = nodes_[find(line)];
  return std::exchange(node.dirty, 0) != 0 ? std::optional(node.writer) : std::nullopt;
}

void Cache::invalidate(uint64_t line) {
  const uint32_t id = find(line);
  if (nodes_[id].in_shadow != 0) remove_from_shadow(id);
  remove(id);
  drop_if_unused(id);
}

void Cache::flush(const std::function<void(const WriteBack&)>& write_back, bool in_order) {
  std::vector<WriteBack> dirty;
  for (Node& node : nodes_) {
    if (node.dirty != 0) dirty.push_back({node.line, node.writer, node.dirty});
    node.dirty = 0;
  }
  if (in_order) std::ranges::sort(dirty, {}, &WriteBack::line);
  std::ranges::for_each(dirty, write_back);
}

}  // namespace perfcast::cachesim
