#include "advice/advise.h"

#include <fmt/ranges.h>

#include "advice/rules.h"

namespace perfcast::advice {

std::string work_item(const trace::LaunchLayout& layout, uint64_t group, uint32_t lane) {
  const trace::Index3 id = layout.global_id(group, lane);
  return fmt::format("({})", fmt::join(id.begin(), id.begin() + layout.range.dimensions, ", "));
}

const char* verb(trace::Op op) {
  return op == trace::Op::load ? "reads" : op == trace::Op::store ? "writes" : "updates";
}

std::vector<Finding> advise(const Evidence& evidence) {
  std::vector<Finding> findings;
  for (const auto rule : {out_of_bounds, local_race}) rule(evidence, findings);
  return findings;
}

}  // namespace perfcast::advice
