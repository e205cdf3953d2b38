// A stamp for every line below 2^40, as a page table: 8 bytes a line near those in use, and a bit
// a line once they have been forgotten.
#pragma once

#include <array>
#include <bitset>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>

#include "cachesim/huge_pages.h"
#include "cachesim/shadow.h"

namespace perfcast::cachesim {

inline constexpr uint64_t address_limit = uint64_t{1} << 40;

class StampTable {
 public:
  static constexpr Stamp never = 0;
  static constexpr Stamp long_ago = 1;
  static constexpr uint64_t leaf_lines = 256;

  explicit StampTable(uint32_t line_bytes);

  // Null if the line has no leaf yet.
  [[gnu::always_inline]] Stamp* find(uint64_t line) const {
    if (line >= line_limit_) [[unlikely]]
      return nullptr;
    Leaf* leaf = slot_of(line / leaf_lines);
    return leaf != nullptr ? &leaf->stamps[line % leaf_lines] : nullptr;
  }
  // Makes the leaf of a line for which `find` returns null.
  Stamp& add(uint64_t line);

  size_t leaves() const { return leaf_count_; }
  bool would_grow() const { return free_.empty(); }
  // Frees leaves; call it only if `would_grow`. A stamp that does not matter may become `long_ago`.
  void forget(const std::function<bool(Stamp)>& matters, std::span<const uint64_t> lines_to_keep);

 private:
  static constexpr uint64_t region_leaves = 4096;

  // Its size is no power of two, so that strided lookups spread over this machine's cache sets.
  struct alignas(64) Leaf {
    std::array<Stamp, leaf_lines> stamps{};
    uint64_t number = 0;
    bool kept = false;
  };
  using Region = std::array<Leaf*, region_leaves>;

  [[gnu::always_inline]] Leaf*& slot_of(uint64_t leaf) const {
    return (*top_[leaf / region_leaves])[leaf % region_leaves];
  }

  std::vector<Region*> top_;
  uint64_t line_limit_;
  std::vector<std::unique_ptr<Region>> regions_;  // the first stands for all that are empty
  std::vector<HugePageVector<Leaf>> leaves_;
  size_t leaf_count_ = 0;
  std::vector<Leaf*> free_;
  std::unordered_map<uint64_t, std::bitset<leaf_lines>> forgotten_;  // by leaf: the lines used
};

}  // namespace perfcast::cachesim
