// Proves with isl, on the exact dependences, that a new order computes what the original does.
// Each function describes the first violation that it finds, if any. They throw isl::exception.
#pragma once

#include "tune/search/plan.h"
#include "tune/search/scop.h"

namespace perfcast::tune {

// Also checks that no parallel or vectorised loop carries a dependence.
std::optional<std::string> violation_of(const LoopPlan& plan, const Scop& scop);
std::optional<std::string> violation_of(const isl::union_map& schedule, const Scop& scop);

}  // namespace perfcast::tune
