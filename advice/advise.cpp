#include "advice/advise.h"

#include <fmt/ranges.h>

#include "advice/rules.h"
#include "base/text.h"

namespace perfcast::advice {

std::string work_item(const trace::LaunchLayout& layout, uint64_t group, uint32_t lane) {
  const trace::Index3 id = layout.global_id(group, lane);
  return fmt::format("({})", fmt::join(id.begin(), id.begin() + layout.range.dimensions, ", "));
}

const char* verb(trace::Op op) {
  return op == trace::Op::load ? "reads" : op == trace::Op::store ? "writes" : "updates";
}

std::string Finding::message() const {
  std::string text = evidence + " " + change;
  if (saving.amount == 0) return text;
  return fmt::format("{} That would save about {}.", text,
                     saving.unit == "bytes" ? base::format_bytes(saving.amount)
                                            : base::with_commas(saving.amount) + " " + saving.unit);
}

std::vector<Finding> advise(const Evidence& evidence) {
  std::vector<Finding> findings;
  for (const auto rule : {out_of_bounds, local_race}) rule(evidence, findings);
  return findings;
}

}  // namespace perfcast::advice
