// The report in other tools' formats. docs/formats/exports.md has the columns, events and tracks.
#pragma once

#include "analysis/analysis.h"

namespace perfcast::analysis {

// Returns the profile, and writes copies of the sources that it names. `file` is where the profile
// will be. The copies go to FILE.sources, or to perfcast's cache if FILE is a stream, and never
// replace a file with other content.
std::string report_callgrind(const Result& result, const base::Path& file);

// RFC 4180, in UTF-8. No cell starts as a spreadsheet's formula does.
std::string report_csv(const Result& result);
// Chrome's trace-event JSON.
std::string report_timeline(const Result& result);

}  // namespace perfcast::analysis
