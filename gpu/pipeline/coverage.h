// Tells a result which of the app's launches its own stand for, and which it says nothing about.
#pragma once

#include "cli/options.h"
#include "gpu/worker/protocol.h"
#include "trace/recording/coverage.h"

namespace perfcast::cli {

// Of the kernels that the user asked about.
struct CoverageReport {
  std::vector<trace::Unrepresented> unrepresented;
  std::vector<std::string> problems;
  std::vector<std::string> notes;
};

// Fills in what each answer stands for, and drops those of probes that found nothing new.
CoverageReport apply_coverage(const trace::Recording& recording, const AnalysisOptions& options,
                              std::vector<Answer>& answers);

// A trace file must know the same without its recording, and is written before any work is known.
void prepare_for_trace(const trace::Recording& recording, const AnalysisOptions& options,
                       std::vector<Task>& tasks);

}  // namespace perfcast::cli
