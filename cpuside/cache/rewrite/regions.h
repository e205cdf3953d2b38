// `#pragma perfcast begin` and `end`.
#pragma once

#include "rewriter/editor.h"
#include "cpuside/cache/rewrite/walk.h"

namespace perfcast::rewriter {

// Turns them into calls, and gives whether there are any. Throws base::UsageError for one that is
// misplaced, or that a jump would pass.
bool mark_regions(const Walked& walked, const clang::ASTContext& context, Editor& editor);

}  // namespace perfcast::rewriter
