// The roofline report's sentences, which its text, JSON, plot and page share.
#pragma once

#include "cpuside/roofline/report/metrics.h"

namespace perfcast::roofline {

// It starts with the resource's name: "FP_ADDER latency", "FETCH width", or is "none".
std::string bottleneck_name(const Bottleneck& bottleneck);
// What the bottleneck means, and what usually helps.
std::string bottleneck_words(const Metrics& metrics);
const char* change_words(Sensitivity::Change change);

// "mvm.c:7", without the folder; the function, if there is no debug information.
std::string line_name(const DagLine& line);
// "1 call, from cold caches"
std::string calls_words(const Metrics& metrics);
// The branches whose mispredictions would matter on this CPU. The model leaves those out.
std::vector<BranchUse> irregular_branches(const Metrics& metrics);
// Why the figures may cover only a part of the function's work.
std::vector<std::string> problems_of(const TracedRun& run);
// Those problems and everything else that the figures leave out, a sentence each.
std::vector<std::string> notes_of(const Metrics& metrics);

}  // namespace perfcast::roofline
