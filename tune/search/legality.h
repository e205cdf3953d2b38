// Proves with isl, on the exact dependences, that a new order computes what the original does.
// Each function gives the first fault that it finds, or nothing. They throw isl::exception.
#pragma once

#include "tune/search/model.h"
#include "tune/search/plan.h"

namespace perfcast::loop {

// Also that no loop which is parallel or vectorised carries a dependence.
std::optional<std::string> fault_of(const Plan& plan, const Model& model);
std::optional<std::string> fault_of(const isl::union_map& schedule, const Model& model);

}  // namespace perfcast::loop
