// Schedules that do not come from sampling generators.
#pragma once

#include "tune/search/model.h"
#include "tune/search/sampler.h"

namespace perfcast::loop {

// What isl's scheduler makes of the nest, with several ways of fusing. One that needs over
// `operations` of isl's steps is left out.
std::vector<Rows> isl_schedules(const Model& model, uint64_t operations);

// The one region of Pouchet's LeTSeE: each row carries all that it can, the heaviest dependences
// first, with coefficients of -1, 0 and 1.
class BoundedRegion {
 public:
  // Throws isl::exception, as does draw().
  explicit BoundedRegion(const Model& model);
  // Not yet complete, and it may leave dependences that such coefficients cannot carry.
  Rows draw(Dice& dice) const;

 private:
  std::vector<isl::basic_set> rows_;
};

}  // namespace perfcast::loop
