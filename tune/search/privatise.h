// Gives each iteration its own copy of a scratch variable, so that iterations no longer depend on
// each other through it.
//
//   for i: t = 0; for k: t += a[i][k]; b[i] = t
//   for i: t_[i] = 0; for k: t_[i] += a[i][k]; b[i] = t_[i]       and afterwards t = t_[n - 1]
#pragma once

#include "tune/search/scop.h"

namespace perfcast::tune {

// Returns none if there is no scratch variable. Iterations of outer loops share a copy if separate
// copies would need more than 2^23 elements.
std::optional<Nest> privatise(const Scop& scop);

}  // namespace perfcast::tune
