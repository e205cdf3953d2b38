// A nest comes back to its lines only after they have left the cache, in whatever order its loops
// are. Within a tile it would come back sooner.

#include <fmt/format.h>

#include "cpuside/cache/advice/helpers.h"

namespace perfcast::cache {
namespace {

// A sweep that L2 can feed misses L1 once a line, which is too cheap to be worth tiles.
bool misses_are_costly(const sched::HostTraffic& traffic) {
  if (10 * l1_misses(traffic) >= traffic.loads) return true;
  return traffic.levels.size() > 1 &&
         2 * (traffic.levels[1].capacity + traffic.levels[1].conflict) >= l1_misses(traffic);
}

// A loop that carries no dependence can be tiled together with whatever can be tiled inside it.
bool may_tile(const trace::HostSite& site, size_t loop, const Nest& nest,
              const Evidence& evidence) {
  return loop + 1 == site.loops.size() ||
         may_reorder(site, loop, trace::HostLoop::permutable, &nest, evidence) ||
         (may_reorder(site, loop, trace::HostLoop::parallel, &nest, evidence) &&
          may_tile(site, loop + 1, nest, evidence));
}

Findings check(const Nest& nest, const Evidence& evidence) {
  const uint64_t misses = l1_misses(nest.traffic);
  if (nest.depth < 2 || 2 * nest.traffic.levels[0].cold > misses ||
      !misses_are_costly(nest.traffic))
    return {};
  uint64_t tile = 0;
  uint64_t saved = 0;
  Nest tiled = nest;
  for (tiled.tile = 128; tiled.tile >= 8; tiled.tile /= 2) {
    if (2 * tiled.tile > nest.trips[0]) continue;
    const uint64_t more = saved_by(tiled, evidence);
    if (more < saved + misses / 50) continue;  // short loops have their own cost
    tile = tiled.tile;
    saved = more;
  }
  if (saved < 0.6 * misses) return {};

  const uint32_t ref = nest.worst().ref;
  const trace::HostSite& site = site_of(ref, evidence);
  if (!may_tile(site, site.loops.size() - nest.depth, nest, evidence)) return {};
  const auto loops = site.loops.rbegin();
  Finding finding = finding_at(rules::tiling, ref, saved, evidence);
  finding.evidence =
      fmt::format("{}: its cache lines are evicted before the loops around {} come back to them.",
                  how_it_misses(ref, evidence), loop_name(loops[0]));
  finding.change = fmt::format(
      "Split {} and {} into tiles of {} by {}, with the loops over tiles outside {}.{}",
      loop_name(loops[1]), loop_name(loops[0]), tile, tile,
      nest.depth == 2 ? "both" : loop_name(loops[2]), how_to_split(loops[nest.depth - 1]));
  return {finding};
}

}  // namespace

// The simpler change comes first; tiles may still be worth having after it.
const Rule rules::tiling{{"tiling"}, check, nullptr, &rules::loop_interchange};

}  // namespace perfcast::cache
