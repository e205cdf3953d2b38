#include "report/html.h"

#include "base/error.h"

namespace perfcast::report {
std::string report_html(std::span<const Report>) { base::fail("this output is not built yet"); }
}  // namespace perfcast::report
