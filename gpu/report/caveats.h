// What every export must say of a launch beside its counts.
#pragma once

#include "analysis/report/report.h"

namespace perfcast::report {

// Whether its counts were scaled up from some of its work-groups.
bool is_estimated(const LaunchReport& launch);
// "launch 3", "launch 3, skipped", "launch 3, differs" or "launch 3, estimated"
std::string launch_tag(const LaunchReport& launch);
// Why it differs or was skipped, then its notes. Often empty.
std::string caveats_on(const LaunchReport& launch, const Report& report);

}  // namespace perfcast::report
