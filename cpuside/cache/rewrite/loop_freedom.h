// Which changes to the order of a loop's iterations keep its results, bit for bit.
#pragma once

#include "rewriter/ast.h"

namespace perfcast::rewriter {

// The bits of trace::HostLoop::freedom. What cannot be proved is not given.
uint32_t freedom_of(const clang::ForStmt& loop, const clang::ASTContext& context);

}  // namespace perfcast::rewriter
