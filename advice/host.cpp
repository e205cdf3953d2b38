#include <algorithm>

#include "advice/host_rules.h"

namespace perfcast::advice {
namespace {

// Some microseconds' worth. A program that misses less has no trouble with its caches.
constexpr uint64_t least_saving = 1000;

}  // namespace

uint64_t l1_misses(const sched::HostTraffic& traffic) {
  return traffic.levels[0].read_misses + traffic.levels[0].write_misses;
}

Finding finding_at(const char* rule, uint32_t port, uint64_t misses, const HostEvidence& evidence) {
  const trace::HostPort& own = evidence.process.ports[port];
  const trace::HostSite& site = evidence.process.sites[own.site];
  const machines::CpuLevel& level = evidence.cpu.levels[0];
  return {.rule = rule,
          .file = site.file,
          .line = site.line,
          .buffer = site.variable.empty() ? evidence.process.objects[own.object].name : site.variable,
          .saving = {misses, level.name + " misses", misses * level.line}};
}

std::vector<Finding> advise(const HostEvidence& evidence) {
  uint64_t misses = 0;
  for (const sched::HostTraffic& traffic : evidence.simulation.ports) misses += l1_misses(traffic);
  Findings findings;
  const auto add = [&](Findings more) {
    std::erase_if(more, [](const Finding& finding) { return finding.saving.amount < least_saving; });
    std::ranges::move(if_they_matter(std::move(more), 0.05, misses * evidence.cpu.levels[0].line),
                      std::back_inserter(findings));
  };
  add(false_sharing(evidence));
  rank(findings);
  return findings;
}

}  // namespace perfcast::advice
