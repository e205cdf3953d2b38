// Joins the stages. For kernels: chooses launches, compiles them, and has workers replay and
// simulate them. For host code: simulates each process. Then it applies the advice rules.
#pragma once

#include "cli/options.h"
#include "analysis/report/report.h"

namespace perfcast::cli {

// One report for each machine; for an input with kernels and host code, for each GPU with each CPU.
std::vector<report::Report> analyse(const AnalysisOptions& options);

// Without a recording, the input is a file of kernels' traces.
std::vector<report::Report> analyse_kernels(const AnalysisOptions& options,
                                            std::optional<trace::Recording> recording,
                                            std::vector<machines::Gpu> gpus);

// Indices into `kernels`, which names each launch's. Throws base::Error if there are launches and
// the selection leaves none.
std::vector<size_t> choose_launches(const std::vector<std::string>& kernels,
                                    const Selection& selection);

}  // namespace perfcast::cli
