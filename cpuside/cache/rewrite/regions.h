// Traced regions: the code between `#pragma perfcast begin` and `#pragma perfcast end`.
#pragma once

#include "cpuside/cache/rewrite/walk.h"
#include "rewriter/editor.h"

namespace perfcast::cache {

// Turns the pragmas into calls, and returns whether there are any. Throws base::UsageError for one
// that is misplaced, or that a jump would pass.
bool mark_regions(const FileAccesses& file, const clang::ASTContext& context,
                  rewriter::Editor& editor);

}  // namespace perfcast::cache
