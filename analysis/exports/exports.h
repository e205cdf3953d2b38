// The report in other tools' formats. docs/exports.md has the columns, events and tracks.
#pragma once

#include <map>

#include "analysis/report/report.h"

namespace perfcast::report {

struct Callgrind {
  std::string profile;
  // The files that the profile names, to be written before it. They lie in one folder, and none
  // would replace a file with other content.
  std::map<base::Path, std::string> sources;
};
// `file` is where the profile will be. The sources go to FILE.sources, or to perfcast's cache if
// it is a stream.
Callgrind report_callgrind(std::span<const Report> reports, const base::Path& file);

// RFC 4180, in UTF-8. No cell starts as a spreadsheet's formula does.
std::string report_csv(std::span<const Report> reports);
// Chrome's trace-event JSON.
std::string report_timeline(const Report& report);

}  // namespace perfcast::report
