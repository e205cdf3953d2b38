// What the text, the page and the exports say alike about blocks.
#pragma once

#include "cpuside/blocks/report/report.h"
#include "report/table.h"

namespace perfcast::blocks {

struct FunctionWeight {
  std::string object;
  std::string function;
  double weight = 0;
  uint64_t blocks = 0;
};
// The heaviest first. A merged block gives its weight to each place where it was found.
std::vector<FunctionWeight> function_weights(const Profile& profile);

// The sum over all objects and reasons.
Unattributed all_unattributed(const Profile& profile);
// How it was sampled, what a weight means, and how far to trust it.
std::vector<std::string> notes_of(const Result& result);

const char* status_words(RunStatus status);
std::string weight_words(double weight);       // "12.3%", "<0.1%"
std::string source_words(const Block& block);  // "a.c:3-5,9 b.h:1"
std::string mix_words(const Block& block);     // "1 branch, 3 float; 2 load"

}  // namespace perfcast::blocks
