// A huge array of bits, all zero at first, that takes memory only near the ones that are used.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

namespace perfcast::cachesim {

class SparseBits {
 public:
  // The byte that holds this bit.
  [[gnu::always_inline]] uint8_t& byte_at(uint64_t bit) {
    const uint64_t leaf = bit / (8 * sizeof(Leaf));
    Leaf* found = find(leaf);
    return (found != nullptr ? *found : add_leaf(leaf))[bit / 8 % sizeof(Leaf)];
  }
  void prefetch(uint64_t bit) const { __builtin_prefetch(find(bit / (8 * sizeof(Leaf)))); }

 private:
  static constexpr uint64_t leaves_per_page = 512;
  using Leaf = std::array<uint8_t, 64>;
  using Page = std::array<Leaf*, leaves_per_page>;

  Leaf* find(uint64_t leaf) const {
    const uint64_t page = leaf / leaves_per_page;
    return page < pages_.size() && pages_[page] ? (*pages_[page])[leaf % leaves_per_page] : nullptr;
  }
  [[gnu::noinline]] Leaf& add_leaf(uint64_t leaf) {
    if (leaf / leaves_per_page >= pages_.size()) pages_.resize(leaf / leaves_per_page + 1);
    std::unique_ptr<Page>& page = pages_[leaf / leaves_per_page];
    if (!page) page = std::make_unique<Page>();
    return *((*page)[leaf % leaves_per_page] = &leaves_.emplace_back());
  }

  std::vector<std::unique_ptr<Page>> pages_;
  std::deque<Leaf> leaves_;
};

}  // namespace perfcast::cachesim
