// Which machines -m, --set and --cache mean for an input. docs/machines.md has the rule.
#pragma once

#include "analysis/analysis.h"
#include "analysis/machines/machines.h"

namespace perfcast::analysis {

// What there is to simulate.
struct Contents {
  bool kernels = false;
  bool host = false;
};

// At least one of each kind that the input needs, and none of another. Throws base::UsageError if
// the options name a kind that it does not need.
Machines choose_machines(const Request& request, Contents contents);

// Whether options that name no kind, and --plot, are for host code rather than kernels.
bool favours_host(const Request& request, Contents contents);

}  // namespace perfcast::analysis
