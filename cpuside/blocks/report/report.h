// Weighted basic blocks, and the forms in which they are shown.
#pragma once

#include "cpuside/blocks/profile/profile.h"
#include "report/chart/chart.h"
#include "report/style.h"

namespace perfcast::report {

// One member of a suite, with one setting of the knobs.
struct SuiteRun {
  std::string name;
  std::map<std::string, std::string> knobs;
  std::string status;  // "ok", "build failed", "run failed" or "timed out"
  std::string detail;
  uint64_t samples = 0;
  double seconds = 0;
  bool resumed = false;  // the result is that of an earlier command
};

struct BlocksReport {
  const blocks::Profile& profile;
  const std::vector<SuiteRun>& runs;  // only of a suite
};

// `top` limits the functions and the blocks.
std::string blocks_text(const BlocksReport& report, size_t top, Style style);
std::string blocks_json(const BlocksReport& report);
std::string blocks_html(const BlocksReport& report);
std::string blocks_plot(const BlocksReport& report, ImageFormat format);

// For throughput predictors: blocks of the heaviest block's ISA, without a last jump or call.
struct BlocksExport {
  std::string text;
  std::string left_out;  // a sentence; empty if nothing was
};
BlocksExport blocks_bhive(const blocks::Profile& profile);
BlocksExport blocks_assembly(const blocks::Profile& profile);

}  // namespace perfcast::report
