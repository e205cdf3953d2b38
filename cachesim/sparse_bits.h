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
  uint8_t& byte_at(uint64_t bit) {
    const uint64_t leaf = bit / (8 * sizeof(Leaf));
    if (leaf / leaves_per_page >= pages_.size()) pages_.resize(leaf / leaves_per_page + 1);
    std::unique_ptr<Page>& page = pages_[leaf / leaves_per_page];
    if (!page) page = std::make_unique<Page>();
    uint32_t& number = (*page)[leaf % leaves_per_page];
    if (number == 0) {
      leaves_.emplace_back();
      number = leaves_.size();
    }
    return leaves_[number - 1][bit / 8 % sizeof(Leaf)];
  }

 private:
  static constexpr uint64_t leaves_per_page = 512;
  using Leaf = std::array<uint8_t, 64>;
  using Page = std::array<uint32_t, leaves_per_page>;

  std::vector<std::unique_ptr<Page>> pages_;
  std::deque<Leaf> leaves_;
};

}  // namespace perfcast::cachesim
