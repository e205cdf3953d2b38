// The access plot as a picture: element index against order, with a panel for each buffer. The
// whole launch, thinned, stands beside one work-group's first accesses, unthinned.
#pragma once

#include "report/chart/chart.h"
#include "analysis/report/report.h"

namespace perfcast::report {

// The bytes of the picture, of the first launch that has accesses. Throws base::Error if none has.
std::string access_plot(const Report& report, ImageFormat format);

}  // namespace perfcast::report
