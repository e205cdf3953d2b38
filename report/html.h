// The report as one page that needs no network.
#pragma once

#include "report/report.h"

namespace perfcast::report {

std::string report_html(std::span<const Report> reports);

}  // namespace perfcast::report
