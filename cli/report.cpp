#include "cli/analyse.h"
#include "cli/verbs.h"

namespace perfcast::cli {

void report(const AnalysisOptions& options, std::FILE* text) {
  check_writable(options.json);
  const std::vector<report::Report> reports = analyse(options);
  deliver(report_text(reports), text, options.json, [&] { return report_json(reports); });
}

}  // namespace perfcast::cli
