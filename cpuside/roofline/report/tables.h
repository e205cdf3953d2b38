// The roofline report's tables, for a terminal.
#pragma once

#include "cpuside/roofline/report/metrics.h"

namespace perfcast::report {

// Cycles by source line, for at most so many lines.
std::string roofline_lines_text(const RooflineMetrics& metrics, size_t most);
// Each section of ERM's report. What was not used is left out.
std::string roofline_tables_text(const RooflineReport& report, const RooflineMetrics& metrics,
                                 Style style);

}  // namespace perfcast::report
