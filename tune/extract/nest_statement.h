// One statement of a nest: what it reads and writes, and its text.
#pragma once

#include "tune/extract/nest_scope.h"

namespace perfcast::rewriter {

// NOLINTNEXTLINE(bugprone-exception-escape): isl's objects are copied, never moved.
struct ScopedAccess {
  trace::NestAccess access;  // without its maps
  Subscripts subscripts;
  isl::set where;
  clang::SourceLocation place;
};

// NOLINTNEXTLINE(bugprone-exception-escape): isl's objects are copied, never moved.
struct FoundStatement {
  trace::NestStatement statement;  // without its accesses, domain and schedule
  std::vector<ScopedAccess> accesses;
  isl::set domain;
};

// An expression, or an `if` or a block that has no loop. What it declares stays inside it.
FoundStatement read_statement(const clang::Stmt& statement, const isl::set& domain,
                              NestScope& scope);
// The initialiser of a variable whose scope has loops, as an assignment.
FoundStatement read_initialiser(const clang::VarDecl& variable, const isl::set& domain,
                                NestScope& scope);

// Takes `int k = i + 1;` as a name for its initialiser, if it is one. Refuses what cannot be
// declared in a nest.
bool take_shorthand(const clang::Decl& declaration, const clang::Stmt& place, NestScope& scope);

}  // namespace perfcast::rewriter
