// What the text, the page and the exports say alike about blocks.
#pragma once

#include "cpuside/blocks/report/report.h"
#include "report/table.h"

namespace perfcast::report {

struct FunctionWeight {
  std::string object;
  std::string function;
  double weight = 0;
  uint64_t blocks = 0;
};
// The heaviest first. A merged block gives its weight to each place where it was found.
std::vector<FunctionWeight> function_weights(const blocks::Profile& profile);

// The reasons together.
blocks::Unattributed all_unattributed(const blocks::Profile& profile);
// Half of the 95% interval of a weight, if samples were independent. There must be some.
double sampling_error(const BlocksReport& report, double weight);
// How it was sampled, what a weight means, and how far to trust it.
std::vector<std::string> blocks_notes(const BlocksReport& report);

std::string weight_words(double weight);               // "12.3%", "<0.1%"
std::string source_words(const blocks::Block& block);  // "a.c:3-5,9 b.h:1"
std::string mix_words(const blocks::Block& block);     // "1 branch, 3 float; 2 load"

}  // namespace perfcast::report
