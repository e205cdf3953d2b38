// The report as one page that needs no network.
#pragma once

#include "analysis/report/report.h"

namespace perfcast::report {

// Under 10 MB. If the launches do not all fit, those that matter least go, and the page says so.
std::string report_html(std::span<const Report> reports);

}  // namespace perfcast::report
