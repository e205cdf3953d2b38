// Cache, for the one case that most CPUs need: LRU, write-back, no sectors. It gives the same
// answers several times faster, and lets a loop hold its lines in place of touching them.
//
// A set is a ring in order of use, and so is the fully associative shadow: a miss only turns it.
// Lines are found through a page table whose entries are hints, checked against the ring, so an
// eviction has nothing to erase.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "cachesim/set_index.h"

namespace perfcast::cachesim {

enum class Cause : uint8_t { cold, capacity, conflict, coherence };

inline constexpr uint32_t no_writer = UINT32_MAX;
inline constexpr uint64_t address_limit = uint64_t{1} << 40;

class LruCache {
 public:
  struct Hold {
    uint32_t node = 0;
    uint32_t shadow = 0;
    uint32_t set = 0;
  };

  static bool suits(const machines::CacheLevel& level) {
    return level.policy == machines::Replacement::lru && level.write == machines::WritePolicy::back;
  }
  explicit LruCache(const machines::CacheLevel& level);

  // A read has `no_writer`. A miss calls missed(cause, the victim's line, the victim's writer).
  template <class Missed>
  [[gnu::always_inline]] void access(uint64_t line, uint32_t writer, const Missed& missed) {
    Page& page = page_of(line);
    Hint& hint = page.leaf->hints[line % page_lines];
    const bool in_shadow = nodes_[hint.shadow].line == line;
    if (in_shadow) {
      touch(oldest_shadow_, hint.shadow);
    } else {
      nodes_[hint.shadow = turn(oldest_shadow_)].line = line;
    }
    uint32_t& oldest = oldest_[set_of(line)];
    if (Node& node = nodes_[hint.node]; node.line == line) {
      if (writer != no_writer) node.writer = writer;
      touch(oldest, hint.node);
      return;
    }
    Node& node = nodes_[hint.node = turn(oldest)];
    missed(cause_of(line, page, in_shadow), node.line, node.writer);
    node.line = line;
    node.writer = writer;
  }

  // An access whose line then counts as newer than any that is not held. So a loop need only hold
  // a line at its first use and release it, in the order of last uses, afterwards. Fewer lines
  // must be held than the cache has. If all of the set's are, it returns false and does nothing.
  template <class Missed>
  [[gnu::always_inline]] bool hold(uint64_t line, Hold& hold, const Missed& missed) {
    Page& page = page_of(line);
    Hint& hint = page.leaf->hints[line % page_lines];
    const bool in_shadow = nodes_[hint.shadow].line == line;
    hold.set = set_of(line);
    if (nodes_[hint.node].line != line) {
      uint32_t& oldest = oldest_[hold.set];
      const uint32_t first = turn(oldest);
      uint32_t id = first;
      for (; nodes_[id].holders != 0; id = turn(oldest)) {
        if (oldest == first) return false;
      }
      Node& node = nodes_[hint.node = id];
      missed(cause_of(line, page, in_shadow), node.line, node.writer);
      node.line = line;
      node.writer = no_writer;
    }
    ++nodes_[hold.node = hint.node].holders;
    if (!in_shadow) {
      uint32_t id = turn(oldest_shadow_);
      while (nodes_[id].holders != 0) id = turn(oldest_shadow_);
      nodes_[hint.shadow = id].line = line;
    }
    ++nodes_[hold.shadow = hint.shadow].holders;
    return true;
  }
  [[gnu::always_inline]] void release(Hold hold, uint32_t writer) {
    Node& node = nodes_[hold.node];
    --node.holders;
    if (writer != no_writer) node.writer = writer;
    touch(oldest_[hold.set], hold.node);
    --nodes_[hold.shadow].holders;
    touch(oldest_shadow_, hold.shadow);
  }

  bool has(uint64_t line) const { return find(line) != nullptr; }
  // Of a line that it has. Returns the writer that it had.
  uint32_t clean(uint64_t line);
  void invalidate(uint64_t line);

 private:
  static constexpr uint64_t page_lines = 64;
  static constexpr uint64_t region_pages = 4096;
  static constexpr uint64_t no_line = UINT64_MAX;

  struct Node {
    uint64_t line = no_line;
    uint32_t newer = 0;  // for the newest, the oldest
    uint32_t older = 0;
    uint32_t writer = no_writer;
    uint32_t holders = 0;
  };
  struct Hint {
    uint32_t node = 0;
    uint32_t shadow = 0;
  };
  struct Page;
  struct Leaf {
    std::array<Hint, page_lines> hints;
    Page* page = nullptr;
    bool in_use = false;
  };
  struct Page {
    Leaf* leaf = nullptr;  // taken away some time after its last line has left
    uint64_t seen = 0;
  };
  using Region = std::array<Page, region_pages>;

  [[gnu::always_inline]] Page* find_page(uint64_t line) const {
    const uint64_t region = line / page_lines / region_pages;
    if (region >= regions_.size() || !regions_[region]) [[unlikely]]
      return nullptr;
    Page& page = (*regions_[region])[line / page_lines % region_pages];
    return page.leaf != nullptr ? &page : nullptr;
  }
  [[gnu::always_inline]] Page& page_of(uint64_t line) {
    Page* page = find_page(line);
    return page != nullptr ? *page : add_page(line);
  }
  const Hint* find(uint64_t line) const {
    const Page* page = find_page(line);
    if (page == nullptr) return nullptr;
    const Hint& hint = page->leaf->hints[line % page_lines];
    return nodes_[hint.node].line == line ? &hint : nullptr;
  }
  [[gnu::cold]] Page& add_page(uint64_t line);
  void collect_leaves();

  uint32_t set_of(uint64_t line) const { return masks_ ? line & set_mask_ : index_(line); }
  static Cause cause_of(uint64_t line, Page& page, bool in_shadow) {
    if (in_shadow) return Cause::conflict;
    const uint64_t bit = uint64_t{1} << line % page_lines;
    if ((page.seen & bit) != 0) return Cause::capacity;
    page.seen |= bit;
    return Cause::cold;
  }

  // Makes the oldest the newest, and returns it.
  [[gnu::always_inline]] uint32_t turn(uint32_t& oldest) {
    const uint32_t id = oldest;
    oldest = nodes_[id].newer;
    return id;
  }
  [[gnu::always_inline]] void touch(uint32_t& oldest, uint32_t id) {
    Node& node = nodes_[id];
    const uint32_t first = oldest;
    const uint32_t newer = node.newer;
    if (newer == first) return;
    if (id == first) {
      oldest = newer;
      return;
    }
    const uint32_t older = node.older;
    const uint32_t newest = nodes_[first].older;
    nodes_[newer].older = older;
    nodes_[older].newer = newer;
    node.newer = first;
    node.older = newest;
    nodes_[newest].newer = nodes_[first].older = id;
  }

  std::vector<Node> nodes_;       // the sets', then the shadow's
  std::vector<uint32_t> oldest_;  // by set
  std::vector<std::unique_ptr<Region>> regions_;
  uint32_t oldest_shadow_ = 0;
  uint32_t set_mask_;
  bool masks_;
  SetIndex index_;
  uint64_t line_limit_;
  std::deque<Leaf> leaves_;
  std::vector<Leaf*> free_leaves_;
  size_t leaf_limit_ = 2048;
};

}  // namespace perfcast::cachesim
