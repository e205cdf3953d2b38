// A plan as an isl schedule tree.
#pragma once

#include "tune/search/model.h"
#include "tune/search/plan.h"

namespace perfcast::loop {

struct Lowered {
  isl::schedule schedule;
  std::vector<const Plan*> marks;  // isl's marks are named by their index here
};

// `for_code` puts a mark above each loop, and sets the whole strips apart from those cut short.
Lowered lower(const Plan& plan, const Model& model, bool for_code);

// "i", "t + j", "-k": a row for one statement, without its offset.
std::string row_text(const Vector& row, unsigned statement, const Model& model);
// For people: a line for each group of statements that share all their loops.
std::vector<std::string> describe(const Plan& plan, const Model& model);

}  // namespace perfcast::loop
