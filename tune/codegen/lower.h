// Lowers a plan to an isl schedule tree, and describes its loops.
#pragma once

#include "tune/search/plan.h"
#include "tune/search/scop.h"

namespace perfcast::tune {

// With `marks` the tree is for code generation: full strips are separated from partial ones, and
// each loop gets a mark, whose name is the index of its node in `marks`.
isl::schedule lower(const LoopPlan& plan, const Scop& scop,
                    std::vector<const LoopPlan*>* marks = nullptr);

// "i", "t + j", "-k": a row for one statement, without its offset.
std::string row_text(const Vector& row, unsigned statement, const Scop& scop);
// One line for each group of statements that share all loops, for the generated code's comment.
std::vector<std::string> describe(const LoopPlan& plan, const Scop& scop);

}  // namespace perfcast::tune
