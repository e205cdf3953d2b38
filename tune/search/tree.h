// Turns a schedule's rows into a tree of sequences and permutable bands. It removes common offsets
// and factors, rows that order nothing, and all rows after an injective prefix.
#pragma once

#include "tune/search/configuration.h"
#include "tune/search/space.h"

namespace perfcast::tune {

// With a band it has one child. Without, it is a sequence of its children, or one statement.
struct ScheduleTree {
  Statements statements;
  std::vector<Vector> band;
  std::vector<ScheduleTree> children;
};

// Throws TooComplex, also if the rows are not legal.
ScheduleTree tree_of(const Configuration& config, const ScheduleSpace& space);

}  // namespace perfcast::tune
