// A work-group loads the same global data many times, within a span that local memory could hold.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "gpu/advice/helpers.h"

namespace perfcast::gpu {
namespace {

// Below these, the copy and its barriers cost about what they save.
constexpr double least_uses = 3.5;
constexpr uint64_t least_sectors_per_group = 8;

// Also through another argument, or on a path that this launch did not take. A copy would go stale.
bool may_be_written(uint32_t region, const trace::ReplayedLaunch& launch) {
  const trace::Placement& read = launch.layout.regions[region];
  for (size_t other = 0; other < launch.kernel.regions.size(); ++other) {
    const trace::Region& about = launch.kernel.regions[other];
    const trace::Placement& place = launch.layout.regions[other];
    if (about.space == trace::Space::global && about.stored_type != trace::ScalarType::none &&
        place.address < read.address + read.size && read.address < place.address + place.size)
      return true;
  }
  return false;
}

Findings check(const Evidence& evidence) {
  Findings findings;
  for (const Buffer& buffer : buffers_in(trace::Space::global, evidence)) {
    if (std::ranges::any_of(buffer, [](const Access& a) { return a.site.op != trace::Op::load; }))
      continue;
    const uint32_t region = evidence.launch.kernel.refs[buffer[0].ref].region;
    if (may_be_written(region, evidence.launch)) continue;
    const sched::RegionReuse& reuse = evidence.patterns.regions[region];
    if (reuse.tile_sectors < least_sectors_per_group * evidence.patterns.groups) continue;
    const sched::Traffic traffic = traffic_of(buffer);
    const double tiled = static_cast<double>(traffic.accesses) * reuse.tile_sectors / reuse.loads;
    // Against the ideal, since sectors that are fetched again for want of coalescing are no reuse.
    if (traffic.ideal < least_uses * tiled) continue;

    const uint64_t saved = std::llround(traffic.transactions - tiled);
    Finding finding = finding_at(rules::local_reuse, buffer,
                                 [](const Access& access) { return access.traffic.transactions; });
    finding.evidence = fmt::format("A work-group's warps request each sector of {} {:.1f} times.",
                                   as_code(finding.buffer), traffic.transactions / tiled);
    const uint64_t per_group =
        std::llround(tiled / evidence.simulation.groups) * evidence.machine.sector;
    finding.change = fmt::format(
        "Let the group copy {} into a local array together, then pass a barrier that every "
        "work-item reaches, and read it from there.",
        per_group <= sched::tile_bytes
            ? fmt::format("its {} of {}", base::format_bytes(per_group), as_code(finding.buffer))
            : fmt::format("{}, a tile of up to {} at a time,", as_code(finding.buffer),
                          base::format_bytes(sched::tile_bytes)));
    finding.saving = {saved, "sectors", saved * evidence.machine.sector};
    findings.push_back(finding);
  }
  return significant(findings, 0.25, global_traffic(evidence));
}

}  // namespace

const Rule rules::local_reuse{{"local-reuse"}, check};

}  // namespace perfcast::gpu
