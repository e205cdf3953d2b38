// One launch's section of the text report:
//
//   Launch 1: transpose   global 512x512, local 16x16   verified
//     notes and facts
//     tables of accesses, caches and source lines
#pragma once

#include "analysis/report/report.h"

namespace perfcast::report {

std::string launch_text(const LaunchReport& launch, const Report& report, Style style);
// Why it differs or was skipped, and these notes.
std::string remarks_text(const LaunchReport& launch, const std::vector<std::string>& notes);

}  // namespace perfcast::report
