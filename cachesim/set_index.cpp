#include "cachesim/set_index.h"

#include <bit>

namespace perfcast::cachesim {
namespace {

using machines::Indexing;

uint64_t remainder(uint64_t dividend, uint64_t divisor) {
  while (std::bit_width(dividend) >= std::bit_width(divisor)) {
    dividend ^= divisor << (std::bit_width(dividend) - std::bit_width(divisor));
  }
  return dividend;
}

uint64_t first_irreducible(unsigned degree) {
  for (uint64_t candidate = (1ULL << degree) + 1;; candidate += 2) {
    uint64_t divisor = 2;
    const uint64_t end = 2ULL << (degree / 2);
    while (divisor < end && remainder(candidate, divisor) != 0) ++divisor;
    if (divisor >= end) return candidate;
  }
}

}  // namespace

SetIndex::SetIndex(const machines::CacheLevel& level)
    : slices_(level.index == Indexing::modulo ? 1 : level.slices), sets_(level.sets() / slices_) {
  if (level.index == Indexing::modulo || sets_ == 1) return;
  const unsigned bits = std::bit_width(sets_ - 1);
  const uint64_t polynomial = first_irreducible(bits);
  tables_.resize(5);
  for (unsigned bit = 0; bit < 8 * tables_.size(); ++bit) {
    uint32_t effect = 0;
    if (level.index == Indexing::polynomial) {
      effect = remainder(1ULL << (bit + bits), polynomial);
    } else if (level.xor_bits.empty()) {
      effect = 1U << (bit % bits);
    } else {
      for (unsigned i = 0; i < level.xor_bits.size() && i < bits; ++i) {
        if (level.xor_bits[i] == bit + bits) effect |= 1U << i;
      }
    }
    for (unsigned byte = 0; byte < 256; ++byte) {
      if ((byte >> (bit % 8) & 1) != 0) tables_[bit / 8][byte] ^= effect;
    }
  }
}

}  // namespace perfcast::cachesim
