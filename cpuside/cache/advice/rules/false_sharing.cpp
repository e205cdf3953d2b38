// Threads write different bytes of one line, and so keep taking it from each other.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cpuside/cache/advice/helpers.h"

namespace perfcast::cache {
namespace {

Findings check(const Evidence& evidence) {
  const std::vector<sched::HostTraffic>& traffic = evidence.simulation.refs;
  std::map<uint32_t, std::vector<uint32_t>> by_object;
  for (uint32_t ref = 0; ref < traffic.size(); ++ref) {
    if (traffic[ref].false_sharing > 0) by_object[evidence.process.refs[ref].object].push_back(ref);
  }
  const uint32_t line = evidence.cpu.levels[0].line;
  Findings findings;
  for (const auto& [object, refs] : by_object) {
    sched::HostTraffic sum;
    for (const uint32_t ref : refs) sum += traffic[ref];
    // Threads that split an array share a line at each seam, which is harmless.
    if (4 * sum.false_sharing < l1_misses(sum)) continue;
    const uint32_t worst = std::ranges::max(refs, {}, [&](uint32_t ref) {
      return std::pair(traffic[ref].stores > 0, traffic[ref].false_sharing);
    });
    const trace::HostSite& site = site_of(worst, evidence);
    const sched::StridePattern& walk = evidence.simulation.strides[worst];
    Finding finding = finding_at(rules::false_sharing, worst, sum.false_sharing, evidence);
    finding.saving.seconds = sum.stall_seconds * sum.false_sharing / l1_misses(sum);
    const std::string name = as_code(finding.buffer);
    finding.evidence = fmt::format(
        "False sharing: threads take cache lines of {} from each other {} times, though they use "
        "different bytes.",
        name, base::with_commas(sum.false_sharing));
    if (walk.thread_gap == 0 || walk.thread_gap >= line) {
      finding.change = fmt::format(
          "Put {} in a different cache line from what other threads write, with `alignas({})`.",
          as_code(site.text), line);
    } else {
      finding.evidence += fmt::format(" In {}, {} threads start {} bytes apart; a line has {}.",
                                      as_code(site.text), walk.threads, walk.thread_gap, line);
      // Dealing the iterations out anew would change a sum of floating-point numbers, for one.
      const bool interleaved =
          !walk.loops.empty() &&
          std::abs(walk.loops[0].stride) > static_cast<int64_t>(walk.thread_gap) &&
          !site.loops.empty() &&
          may_reorder(site, site.loops.size() - 1, trace::HostLoop::parallel, nullptr, evidence);
      finding.change =
          interleaved
              ? fmt::format(
                    "Give each thread one contiguous part of {}, as `schedule(static)` does.", name)
              : fmt::format("Use `alignas({1})` to pad each thread's part of {0} to {1} bytes.",
                            name, line);
    }
    findings.push_back(finding);
  }
  return findings;
}

}  // namespace

const Rule rules::false_sharing{{"false-sharing"}, nullptr, check};

}  // namespace perfcast::cache
