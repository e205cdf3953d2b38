// Two work-items use the same local memory with no barrier between them, and one writes it.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "gpu/advice/helpers.h"

namespace perfcast::gpu {
namespace {

Findings check(const Evidence& evidence) {
  Findings findings;
  const trace::Kernel& kernel = evidence.launch.kernel;
  const trace::LaunchLayout& layout = evidence.launch.layout;
  std::set<std::pair<uint32_t, uint32_t>> lines;  // an unrolled loop has many sites on each
  for (const sched::Race& race : evidence.simulation.races) {
    const trace::Site& first = kernel.sites[race.sites[0]];
    const trace::Site& second = kernel.sites[race.sites[1]];
    if (!lines.insert(std::minmax(first.line, second.line)).second) continue;
    findings.push_back(
        {&rules::local_race, second.file, second.line, kernel.regions[race.region].name,
         fmt::format(
             "Work-item {} {} byte {} of {} on line {}, and work-item {} {} it on line {}{}, with "
             "no barrier between them.",
             work_item(layout, race.group, race.lanes[1]), verb(second.op), race.offset,
             kernel.regions[race.region].name, second.line,
             work_item(layout, race.group, race.lanes[0]), verb(first.op), first.line,
             first.file == second.file ? "" : " of " + first.file),
         "Add one, or use an atomic."});
  }
  return findings;
}

}  // namespace

const Rule rules::local_race{{.name = "local-race", .is_fault = true}, check};

}  // namespace perfcast::gpu
