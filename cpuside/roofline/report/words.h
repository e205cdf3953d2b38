// The roofline report's sentences, which its text, JSON, plot and page share.
#pragma once

#include "cpuside/roofline/report/report.h"

namespace perfcast::report {

// It starts with the resource's name: "FP_ADDER latency", "FETCH width", or is "none".
std::string bottleneck_name(const roofline::Bottleneck& bottleneck);
// What it means, and what usually helps.
std::string bottleneck_words(const RooflineReport& report);

// "mvm.c:7", without the folder; the function, if there is no debug information.
std::string line_name(const trace::DagLine& line);
// "1 call, from cold caches"
std::string calls_words(const RooflineReport& report);
// Those whose mispredictions, which the model leaves out, would matter on this CPU.
std::vector<trace::BranchUse> irregular_branches(const RooflineReport& report,
                                                 const RooflineRun& run);
// Everything that the figures leave out, a sentence each.
std::vector<std::string> roofline_notes(const RooflineReport& report, const RooflineRun& run);

}  // namespace perfcast::report
