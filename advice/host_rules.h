// The rules for host code, and the sums and words that they share.
#pragma once

#include "advice/host.h"
#include "advice/rules.h"

namespace perfcast::advice {

Findings false_sharing(const HostEvidence& evidence);

uint64_t l1_misses(const sched::HostTraffic& traffic);
// At the port's line, saving that many L1 misses.
Finding finding_at(const char* rule, uint32_t port, uint64_t misses, const HostEvidence& evidence);

}  // namespace perfcast::advice
