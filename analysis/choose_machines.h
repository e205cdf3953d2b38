// Which machines -m, --set and --cache mean for an input. docs/machines.md has the rule.
#pragma once

#include "cli/options.h"
#include "analysis/machines/machines.h"

namespace perfcast::cli {

// What there is to simulate.
struct Contents {
  bool kernels = false;
  bool host = false;
};

// At least one of each kind that the input needs, and none of another. Throws base::UsageError if
// the options name a kind that it does not need.
report::Machines choose_machines(const AnalysisOptions& options, Contents contents);

// Whether options that name no kind, and --plot, are for host code rather than kernels.
bool favours_host(const AnalysisOptions& options, Contents contents);

// For before the app has run: throws if the options could suit no input.
void check_machines(const AnalysisOptions& options);

}  // namespace perfcast::cli
