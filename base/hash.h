// Content hashes and a small seeded generator. Neither is cryptographic.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace perfcast::base {

// XXH3-128 as 32 lower-case hexadecimal digits.
std::string hash_of(std::string_view bytes);

// SplitMix64. Unlike the standard distributions it gives the same numbers with every library,
// which the promise "the same seed gives the same counts" needs.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}
  uint64_t next() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  // In [0, bound).
  uint32_t below(uint32_t bound) { return ((next() >> 32) * bound) >> 32; }

 private:
  uint64_t state_;
};

}  // namespace perfcast::base
