// What a `for` loop reads and writes, for a test of its dependences. Unlike the nests of `tune`, it
// may have subscripts that are not affine: those may reach any element.
#pragma once

#include <optional>
#include <vector>

#include "rewriter/ast.h"
#include "cpuside/cache/rewrite/polynomial.h"

namespace perfcast::rewriter {

struct CountedLoop {
  std::string counter;
  bool ascends = true;
  std::vector<Polynomial> bounds;  // none is negative in any iteration
};

struct Place {
  std::string array;  // Places in different arrays overlap only if pointers alias.
  // A field is a subscript too, and so is each loop of which a variable has a value of its own.
  std::vector<Value> subscripts;
  bool in_rows = false;  // behind a pointer that a subscript chose
};

struct Effect {
  Place place;
  bool writes = false;
  // Of an update of an integer whose value is not used. Those with one operator commute.
  std::optional<clang::BinaryOperatorKind> reduction;
  bool in_header = false;
  std::vector<CountedLoop> loops;  // around it, from the analysed one inwards
};

struct LoopEffects {
  std::vector<Effect> effects;
  bool perfect = true;  // each loop but the innermost holds only the next
};

// None if it has an early exit, a call that may have effects, or anything else that is not
// understood.
std::optional<LoopEffects> effects_of(const clang::ForStmt& loop, const clang::ASTContext& context);

}  // namespace perfcast::rewriter
