// Threads keep changing the same bytes, so each change waits for the line to come from another
// core.

#include <fmt/format.h>

#include "base/text.h"
#include "cpuside/cache/advice/helpers.h"

namespace perfcast::cache {
namespace {

Findings check(const Evidence& evidence) {
  const auto is_shared = [&](uint32_t ref) {
    const sched::HostTraffic& traffic = evidence.simulation.refs[ref];
    return evidence.simulation.strides[ref].threads > 1 &&
           traffic.levels[0].coherence > 2 * traffic.false_sharing;
  };
  Findings findings;
  for (auto [object, group] : by_object(evidence, is_shared)) {
    const sched::HostTraffic& sum = group.traffic;
    const uint64_t taken = sum.levels[0].coherence - sum.false_sharing;
    group.worst = std::ranges::max(
        group.refs, {}, [&](uint32_t ref) { return evidence.simulation.refs[ref].stores; });
    const trace::HostSite& site = site_of(group.worst, evidence);
    // Data that one thread makes for another changes hands too, but only once for each line.
    const uint64_t lines = sum.levels[0].cold + 1;
    const bool reads_first = site.op == trace::HostOp::update || sum.loads >= sum.stores;
    if (sum.stores == 0 || !reads_first || 2 * taken < l1_misses(sum) || taken < 8 * lines ||
        2 * sched::host_turn * taken < sum.stores)
      continue;
    Finding finding = group.saving(rules::true_sharing, 1.0 * taken / l1_misses(sum), evidence);
    finding.evidence = fmt::format(
        "{} on {}: {} threads make {} {} of the same bytes, and take the cache line from each "
        "other.",
        site.atomic ? "Atomics contend" : "True sharing", as_code(finding.buffer),
        evidence.simulation.strides[group.worst].threads, base::with_commas(sum.stores),
        site.atomic ? "atomic updates" : "updates");
    finding.change =
        "Give each thread a copy of its own and combine them at the end, as OpenMP's `reduction` "
        "does. A floating-point sum is then added in another order.";
    findings.push_back(finding);
  }
  return findings;
}

}  // namespace

const Rule rules::true_sharing{{"true-sharing"}, nullptr, check};

}  // namespace perfcast::cache
