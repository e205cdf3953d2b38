#include "cli/verbs.h"

namespace perfcast::cli {
Verb diff_verb() {
  return {"diff", "Compare two results", "",
          [](Flags&) -> Action { return []() -> int { base::fail("diff is not built yet"); }; }};
}
}  // namespace perfcast::cli
