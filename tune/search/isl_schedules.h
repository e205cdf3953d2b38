// Schedules that are found with isl, and not by the sampler.
#pragma once

#include "tune/search/sampler.h"
#include "tune/search/scop.h"

namespace perfcast::tune {

// The results of isl's scheduler under several fusion strategies. One that needs more than
// `operations` of isl's steps is left out.
std::vector<Rows> isl_schedules(const Scop& scop, uint64_t operations);

// The search space of Pouchet's LeTSeE: each row carries all that it can, the heaviest dependences
// first, with coefficients of -1, 0 and 1.
class LetseeSpace {
 public:
  // Throws isl::exception, as does draw().
  explicit LetseeSpace(const Scop& scop);
  // The rows may lack full rank, and may leave dependences that such coefficients cannot carry.
  Rows draw(Rng& rng) const;

 private:
  std::vector<isl::basic_set> rows_;
};

}  // namespace perfcast::tune
