// The rules for host code, and the sums and words that they share.
#pragma once

#include "cpuside/cache/advice/nest.h"
#include "gpu/advice/helpers.h"

namespace perfcast::advice {

Findings loop_interchange(const Nest& nest, const HostEvidence& evidence);
Findings tiling(const Nest& nest, const HostEvidence& evidence);
Findings padding(const Nest& nest, const HostEvidence& evidence);
Findings array_of_structs(const Nest& nest, const HostEvidence& evidence);
Findings false_sharing(const HostEvidence& evidence);

// In L1 misses: a few microseconds' worth.
inline constexpr uint64_t least_saving = 1000;

// Whether that one of the site's loops has any of these bits of trace::HostLoop::freedom, and the
// run bears out what they assume.
bool is_free(const trace::HostSite& site, size_t loop, uint32_t freedom, const Nest* nest,
             const HostEvidence& evidence);
// A sentence to add to a change that moves the loop; empty for a perfect nest.
std::string how_to_split(const trace::HostLoop& loop);

uint64_t l1_misses(const sched::HostTraffic& traffic);
const trace::HostSite& site_of(uint32_t ref, const HostEvidence& evidence);
// The variable through which the reference reaches its object.
std::string array_of(uint32_t ref, const HostEvidence& evidence);
// At the reference's line, saving that many L1 misses.
Finding finding_at(const char* rule, uint32_t ref, uint64_t misses, const HostEvidence& evidence);

// "the `k` loop (line 12)"
std::string loop_name(const trace::HostLoop& loop);
// "`b[k][j]` misses L1 on 98% of its accesses"
std::string how_it_misses(uint32_t ref, const HostEvidence& evidence);
// "`a`, `b` and `c`"
std::string ticked_list(const std::vector<std::string>& names);

}  // namespace perfcast::advice
