#include "gpu/advice/advise.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "gpu/advice/helpers.h"
#include "base/text.h"

namespace perfcast::advice {

std::string Finding::message() const {
  std::string text = evidence + " " + change;
  if (saving.amount == 0) return text;
  return fmt::format("{} That would save about {}.", text,
                     saving.unit == "bytes" ? base::format_bytes(saving.amount)
                                            : base::with_commas(saving.amount) + " " + saving.unit);
}

void rank(std::vector<Finding>& findings) {
  std::ranges::sort(findings, {}, [](const Finding& finding) {
    return std::tuple(!finding.is_fault(), ~finding.saving.bytes, finding.line, finding.rule,
                      finding.evidence);
  });
}

std::vector<Finding> advise(const Evidence& evidence) {
  std::vector<Finding> findings;
  for (const auto rule : {out_of_bounds, local_race, uncoalesced, misaligned, bank_conflict,
                          local_reuse, set_conflict, work_group_size, private_array}) {
    std::ranges::move(rule(evidence), std::back_inserter(findings));
  }
  rank(findings);
  return findings;
}

}  // namespace perfcast::advice
