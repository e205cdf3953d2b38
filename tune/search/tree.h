// Reads a schedule's rows as a tree of sequences and permutable bands, and simplifies it: shared
// offsets and factors go, as do rows that order nothing and all below an injective prefix.
#pragma once

#include "tune/search/genome.h"
#include "tune/search/space.h"

namespace perfcast::loop {

// With a band it has one child. Without, it is a sequence of its children, or one statement.
struct Tree {
  Statements statements;
  std::vector<Vector> band;
  std::vector<Tree> children;
};

// Throws TooHard, also if the rows are not legal.
Tree tree_of(const Genome& genome, const Space& space);

}  // namespace perfcast::loop
