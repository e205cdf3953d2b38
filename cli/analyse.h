// Joins the stages: chooses launches, compiles their kernels, has workers replay and simulate
// them, and applies the advice rules.
#pragma once

#include "cli/options.h"
#include "report/report.h"

namespace perfcast::cli {

// One report for each machine.
std::vector<report::Report> analyse(const AnalysisOptions& options);

std::vector<machines::Machine> load_machines(const AnalysisOptions& options);

// Indices into `kernels`, which names each launch's. Throws base::Error if there are launches and
// the selection leaves none.
std::vector<size_t> choose_launches(const std::vector<std::string>& kernels,
                                    const Selection& selection);

}  // namespace perfcast::cli
