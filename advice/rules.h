// The rules, and the words that they share.
#pragma once

#include "advice/advise.h"

namespace perfcast::advice {

void out_of_bounds(const Evidence& evidence, std::vector<Finding>& findings);
void local_race(const Evidence& evidence, std::vector<Finding>& findings);

// "(3, 17)": a lane's global id, with as many numbers as the range has dimensions.
std::string work_item(const trace::LaunchLayout& layout, uint64_t group, uint32_t lane);
// "reads", "writes" or "updates".
const char* verb(trace::Op op);

}  // namespace perfcast::advice
