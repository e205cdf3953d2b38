// Gives each iteration its own copy of a scratch variable, so that iterations no longer depend on
// each other through it.
//
//   for i: t = 0; for k: t += a[i][k]; b[i] = t
//   for i: t_[i] = 0; for k: t_[i] += a[i][k]; b[i] = t_[i]       and afterwards t = t_[n - 1]
#pragma once

#include "tune/search/model.h"

namespace perfcast::loop {

// None if no variable is scratch. Outer loops share a copy where one for each would take over
// 2^23 elements.
std::optional<trace::Nest> privatise(const Model& model);

}  // namespace perfcast::loop
