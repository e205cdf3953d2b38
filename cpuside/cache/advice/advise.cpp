#include <fmt/format.h>

#include <algorithm>

#include "cpuside/cache/advice/helpers.h"

namespace perfcast::advice {

uint64_t l1_misses(const sched::HostTraffic& traffic) {
  return traffic.levels[0].read_misses + traffic.levels[0].write_misses;
}

const trace::HostSite& site_of(uint32_t ref, const HostEvidence& evidence) {
  return evidence.process.sites[evidence.process.refs[ref].site];
}

std::string array_of(uint32_t ref, const HostEvidence& evidence) {
  const std::string& variable = site_of(ref, evidence).variable;
  return variable.empty() ? evidence.process.objects[evidence.process.refs[ref].object].name
                          : variable;
}

Finding finding_at(const char* rule, uint32_t ref, uint64_t misses, const HostEvidence& evidence) {
  const trace::HostSite& site = site_of(ref, evidence);
  const machines::CpuLevel& level = evidence.cpu.levels[0];
  return {.rule = rule,
          .file = site.file,
          .line = site.line,
          .buffer = array_of(ref, evidence),
          .saving = {misses, level.name + " misses", misses * level.line}};
}

std::string loop_name(const trace::HostLoop& loop) {
  return loop.variable.empty() ? fmt::format("the loop on line {}", loop.line)
                               : fmt::format("the `{}` loop (line {})", loop.variable, loop.line);
}

std::string how_it_misses(uint32_t ref, const HostEvidence& evidence) {
  const sched::HostTraffic& traffic = evidence.simulation.refs[ref];
  return fmt::format(
      "{} misses {} on {:.0f}% of its accesses", ticked(site_of(ref, evidence).text),
      evidence.cpu.levels[0].name,
      std::min(100.0, 100.0 * l1_misses(traffic) / std::max(traffic.loads, traffic.stores)));
}

std::string ticked_list(const std::vector<std::string>& names) {
  std::string list;
  for (size_t i = 0; i < names.size(); ++i)
    list += (i == 0 ? "" : i + 1 == names.size() ? " and " : ", ") + ticked(names[i]);
  return list;
}

std::vector<Finding> advise(const HostEvidence& evidence) {
  uint64_t misses = 0;
  for (const sched::HostTraffic& traffic : evidence.simulation.refs) misses += l1_misses(traffic);
  std::map<std::string, Findings> by_rule;
  const auto add = [&](const Findings& findings) {
    for (const Finding& finding : findings) {
      if (finding.saving.amount >= least_saving) by_rule[finding.rule].push_back(finding);
    }
  };
  for (const Nest& nest : nests_of(evidence, misses)) {
    // The simpler change comes first; tiles may still be worth having after it.
    const Findings reordered = loop_interchange(nest, evidence);
    const bool interchanges = !reordered.empty() && reordered[0].rule != fixed_order;
    const Findings tiled = interchanges ? Findings() : tiling(nest, evidence);
    add(tiled.empty() ? reordered : tiled);
    add(padding(nest, evidence));
    add(array_of_structs(nest, evidence));
  }
  add(false_sharing(evidence));

  Findings findings;
  for (const auto& [rule, own] : by_rule) {
    std::ranges::move(if_they_matter(own, 0.05, misses * evidence.cpu.levels[0].line),
                      std::back_inserter(findings));
  }
  rank(findings);
  return findings;
}

}  // namespace perfcast::advice
