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

  // Makes each of the app's pointers ours, and gives how many there were. With `only_as_in`, which
  // is as long, a word changes only if it then equals its twin there.
  uint64_t translate(std::span<uint8_t> bytes, const uint8_t* only_as_in = nullptr) const;

 private:
  struct Block {
    uint64_t app_address;
    uint64_t size;
    uint64_t pointer;
  };
  std::vector<Block> blocks_;  // the highest first, so that a start wins over the end before it
};

}  // namespace perfcast::replay
