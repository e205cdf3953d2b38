// Pointers into shared virtual memory that the app stored in its data. They hold the app's
// addresses, and replay's kernels use those of trace/kernel/stream.h. Any aligned 64-bit word that
// points into an argument's block, or just past it, is taken for one.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace perfcast::replay {

class PointerMap {
 public:
  void add(uint64_t app_address, uint64_t size, uint64_t pointer);
  bool empty() const { return blocks_.empty(); }

  // Replaces the app's pointers by ours, and returns their number. If `expected` is given, it has
  // the same length, and a word is replaced only if the result equals the word at that offset
  // there.
  uint64_t translate(std::span<uint8_t> bytes, const uint8_t* expected = nullptr) const;

 private:
  struct Block {
    uint64_t app_address;
    uint64_t size;
    uint64_t pointer;
  };
  std::vector<Block> blocks_;  // highest first, so a block's start beats its neighbour's end
};

}  // namespace perfcast::replay
