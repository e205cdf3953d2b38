// A set of cycles within a window that moves forward: a ring of bits.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace perfcast::roofline {

// A value for each index of the window. Its owner grows it before an index would wrap.
template <class T>
class Ring {
 public:
  bool is_used() const { return !items_.empty(); }
  T& operator[](uint64_t index) { return items_[index & mask_]; }
  const T& operator[](uint64_t index) const { return items_[index & mask_]; }

  // `size` is a power of two, and the window begins at `first`.
  void resize(uint64_t first, uint64_t size) {
    std::vector<T> larger(size);
    for (uint64_t i = first; i < first + items_.size(); ++i) larger[i & (size - 1)] = (*this)[i];
    items_ = std::move(larger);
    mask_ = size - 1;
  }

 private:
  std::vector<T> items_;
  uint64_t mask_ = 0;
};

struct CycleBits : Ring<uint64_t> {
  void add(uint64_t cycle) { (*this)[cycle / 64] |= 1ULL << cycle % 64; }
  bool has(uint64_t cycle) const { return ((*this)[cycle / 64] >> cycle % 64 & 1) != 0; }

  // Adds the range [first, end), which must not be empty.
  void add(uint64_t first, uint64_t end) {
    uint64_t bits = ~0ULL << first % 64;
    for (uint64_t word = first / 64; word < (end - 1) / 64; ++word, bits = ~0ULL)
      (*this)[word] |= bits;
    (*this)[(end - 1) / 64] |= bits & ~0ULL >> (63 - (end - 1) % 64);
  }
};

}  // namespace perfcast::roofline
