// Finds loops in one thread's records: stretches in which each record has the site of the one a
// period before it, and an address that is a constant stride further.
#pragma once

#include "cpuside/cache/runtime/encoder.h"

namespace perfcast::instrument {

// Lives in zeroed memory.
class LoopFinder {
 public:
  // The records that `take` may leave, or look back at, before the end of what it was given.
  static constexpr size_t history = 3 * format::longest_period;

  // Passes records to the encoder, and gives the first one that it has not decided on. The next
  // call must begin there. With `all`, none is left, and an open loop ends.
  const Record* take(const Record* at, const Record* end, bool all, Encoder& encoder);

 private:
  struct Match {
    uint32_t period = 0;
    size_t records = 0;  // a whole number of iterations
  };
  // What was learnt at a site. A search that finds nothing new is put off ever longer.
  struct Hint {
    uint16_t period;
    uint16_t wait;
    uint16_t patience;
  };

  Match loop_at(const Record* at, const Record* end);
  static Match search(const Record* at, const Record* end, Hint& hint, Match best);

  uint32_t period_;  // of the open loop, or zero
  uint64_t iterations_;
  Record first_[format::longest_period];
  int64_t strides_[format::longest_period];
  Hint hints_[4096];
};

}  // namespace perfcast::instrument
