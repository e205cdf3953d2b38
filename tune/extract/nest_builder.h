// Walks the loops and conditions of one region, giving each statement its domain and its place in
// the original order.
#pragma once

#include "tune/extract/nest_scope.h"

namespace perfcast::rewriter {

// `region` is a run of statements in `function`. Throws NotAffine.
trace::Nest build_nest(std::span<const clang::Stmt* const> region,
                       const clang::FunctionDecl& function, isl::ctx context);

bool has_loop(const clang::Stmt* statement);

}  // namespace perfcast::rewriter
