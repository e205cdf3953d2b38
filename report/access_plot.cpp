#include "report/access_plot.h"

#include "base/error.h"

namespace perfcast::report {
ImageFormat image_format(const std::string&) { base::fail("this output is not built yet"); }
std::string access_plot(const Report&, ImageFormat) { base::fail("this output is not built yet"); }
}  // namespace perfcast::report
