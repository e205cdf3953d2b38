// Which set a line belongs to. With every kind of indexing, an aligned run of as many lines as
// there are sets falls into each set once.
//
//   modulo      line mod sets
//   xor         the low bits, XORed with `xor_bits`, or else with each higher group of bits
//   polynomial  the line's bits, as a polynomial over GF(2), modulo the first irreducible one
//
// If the sets are not a power of two, the hash of line / sets is added instead. A hashed cache
// first spreads lines over its slices, and the rest of the address indexes the slice.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "machines/gpu.h"

namespace perfcast::cachesim {

class SetIndex {
 public:
  explicit SetIndex(const machines::CacheLevel& level);
  uint32_t operator()(uint64_t line) const;

 private:
  uint32_t slices_;
  uint32_t sets_;  // in a slice
  // Both hashes are linear, so they are the XOR of one entry for each byte of line / sets.
  std::vector<std::array<uint32_t, 256>> tables_;
};

[[gnu::always_inline]] inline uint32_t SetIndex::operator()(uint64_t line) const {
  uint32_t slice = 0;
  if (slices_ > 1) {
    const uint64_t row = line / slices_;
    slice = (line + (row * 0x9e3779b97f4a7c15 >> 40)) % slices_;
    line = row;
  }
  const bool binary = (sets_ & (sets_ - 1)) == 0;
  const uint64_t high = binary ? line >> std::countr_zero(sets_) : line / sets_;
  uint32_t hash = 0;
  for (size_t i = 0; i < tables_.size(); ++i) hash ^= tables_[i][high >> (8 * i) & 255];
  return slice * sets_ + (binary ? (line ^ hash) & (sets_ - 1) : (line + hash) % sets_);
}

}  // namespace perfcast::cachesim
