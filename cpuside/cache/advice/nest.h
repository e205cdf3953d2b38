// A loop nest, rebuilt from the strides of the accesses in its body, on which a change can be
// tried. It is perfect and rectangular: a triangular loop has its mean length.
#pragma once

#include <array>

#include "cpuside/cache/advice/advise.h"

namespace perfcast::cache {

struct NestStream {
  uint32_t ref = 0;
  uint32_t array = 0;  // from 0, by object and variable
  uint64_t misses = 0;
  uint64_t address = 0;
  std::array<int64_t, 3> strides{};  // the innermost loop's first
  uint32_t size = 0;
};

struct Nest {
  std::vector<NestStream> streams;
  std::array<uint64_t, 3> trips{1, 1, 1};
  // How many of those loops are the source's own and move an access. The rest, such as a loop over
  // time steps, stay where they are.
  size_t depth = 0;
  uint64_t tile =
      0;  // if not 0, the inner two go in tiles, inside any other that counts in `depth`

  sched::HostTraffic traffic;  // as simulated
  double miss_rate = 0;        // in L1, as rebuilt

  const NestStream& worst() const;
  // The first address of any of the array's streams.
  uint64_t start_of(uint32_t array) const;
};

// Those with a fair share of the process's `misses` in L1, which the rebuilt nest can explain.
std::vector<Nest> nests_of(const Evidence& evidence, uint64_t misses);

// How many of the process's L1 misses would go. It tries the first half million accesses.
uint64_t saved_by(const Nest& changed, const Evidence& evidence);

}  // namespace perfcast::cache
