// The report in other tools' formats.
#pragma once

#include <map>

#include "report/report.h"

namespace perfcast::report {

struct Callgrind {
  std::string profile;
  std::map<base::Path, std::string> sources;  // files that the profile names, to be written too
};
// `file` is where the profile will be.
Callgrind report_callgrind(std::span<const Report> reports, const base::Path& file);

std::string report_csv(std::span<const Report> reports);
// Chrome's trace-event JSON.
std::string report_timeline(const Report& report);

}  // namespace perfcast::report
