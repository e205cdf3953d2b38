#include "report/exports.h"

#include "base/error.h"

namespace perfcast::report {
Callgrind report_callgrind(std::span<const Report>, const base::Path&) {
  base::fail("this output is not built yet");
}
}  // namespace perfcast::report
