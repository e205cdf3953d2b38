// What a `for` loop reads and writes, for dependence testing. Subscripts need not be affine: one
// that is not understood may reach any element.
#pragma once

#include <optional>
#include <vector>

#include "cpuside/cache/rewrite/polynomial.h"
#include "rewriter/ast.h"

namespace perfcast::cache {

struct CountedLoop {
  std::string counter;
  bool ascends = true;
  std::vector<Polynomial> bounds;  // each is >= 0 in every iteration
};

struct Location {
  std::string array;  // Locations in different arrays overlap only if pointers alias.
  // A field counts as a subscript, and so does each loop to whose iterations a variable is private.
  std::vector<Symbolic> subscripts;
  bool via_row_pointer = false;  // as in rows[i][j], where rows[i] is a pointer
};

struct Effect {
  Location place;
  bool writes = false;
  // Set for an integer update whose value is unused. Updates with the same operator commute.
  std::optional<clang::BinaryOperatorKind> reduction;
  bool in_header = false;
  std::vector<CountedLoop> loops;  // around it, from the analysed one inwards
};

struct LoopEffects {
  std::vector<Effect> effects;
  bool perfect = true;  // each loop but the innermost holds only the next
};

// Empty if the loop has an early exit, a call with effects, or anything else not understood.
std::optional<LoopEffects> effects_of(const clang::ForStmt& loop, const clang::ASTContext& context);

}  // namespace perfcast::cache
