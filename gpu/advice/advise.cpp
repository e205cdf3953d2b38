#include "gpu/advice/advise.h"

namespace perfcast::gpu {

Findings advise(const Evidence& evidence) {
  Findings findings;
  for (const Rule* rule : rules::all) {
    if (rule->check == nullptr) continue;
    for (Finding& finding : rule->check(evidence)) findings.push_back(std::move(finding));
  }
  rank(findings);
  return findings;
}

}  // namespace perfcast::gpu
