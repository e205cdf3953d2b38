// Dependence testing: which reorderings of a loop's iterations keep its results, bit for bit.
#pragma once

#include "rewriter/ast.h"

namespace perfcast::cache {

// Returns those bits of trace::HostLoop::legality that can be proved.
uint32_t legality_of(const clang::ForStmt& loop, const clang::ASTContext& context);

}  // namespace perfcast::cache
