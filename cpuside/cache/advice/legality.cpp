// Whether a new order of iterations keeps a program's results. The rewriter has tested the
// dependences in the source; what it had to assume of addresses is tested here, on the run.
//
// While `cc` instruments a `for` loop, it tests the dependences in it with isl. The run must then
// show that no other variable reached the memory that the nest writes.

#include <algorithm>

#include "cpuside/cache/advice/helpers.h"

namespace perfcast::cache {
namespace {

using trace::HostLoop;

bool writes(uint32_t ref, const Evidence& evidence) {
  return site_of(ref, evidence).op != trace::HostOp::load;
}

// Those of the sites in the first `depth` loops around this one, by site.
std::map<uint32_t, std::vector<uint32_t>> refs_within(const trace::HostSite& site, size_t depth,
                                                      const Evidence& evidence) {
  std::map<uint32_t, std::vector<uint32_t>> refs;
  for (uint32_t ref = 0; ref < evidence.simulation.strides.size(); ++ref) {
    const trace::HostSite& other = site_of(ref, evidence);
    if (other.loops.size() >= depth && other.function == site.function && other.file == site.file &&
        std::equal(site.loops.begin(), site.loops.begin() + depth, other.loops.begin()))
      refs[evidence.process.refs[ref].site].push_back(ref);
  }
  return refs;
}

// Calls may swap their arrays, so a site is compared only with the references that ran in one loop
// with the write, if it has any.
bool aliases(uint32_t write, const std::map<uint32_t, std::vector<uint32_t>>& sites,
             const Evidence& evidence) {
  const sched::StridePattern& written = evidence.simulation.strides[write];
  for (const auto& [site, all] : sites) {
    const std::string& variable = evidence.process.sites[site].variable;
    if (!variable.empty() && variable == site_of(write, evidence).variable) continue;
    std::vector<uint32_t> same_loop;
    for (const uint32_t ref : written.same_loop_refs) {
      if (evidence.process.refs[ref].site == site) same_loop.push_back(ref);
    }
    for (const uint32_t ref : same_loop.empty() ? all : same_loop) {
      const sched::StridePattern& other = evidence.simulation.strides[ref];
      if (ref != write && other.lowest < written.end && written.lowest < other.end) return true;
    }
  }
  return false;
}

bool rows_are_apart(const Nest& nest, const Evidence& evidence) {
  return std::ranges::all_of(nest.streams, [&](const NestStream& stream) {
    if (!writes(stream.ref, evidence)) return true;
    std::multimap<uint64_t, uint64_t> loops;  // stride, trips
    for (size_t loop = 0; loop < nest.depth; ++loop) {
      if (stream.strides[loop] != 0)
        loops.emplace(std::abs(stream.strides[loop]), nest.trips[loop]);
    }
    uint64_t extent = 1;
    for (const auto& [stride, trips] : loops) {
      if (stride < extent) return false;
      extent += stride * (trips - 1);
    }
    return true;
  });
}

}  // namespace

bool may_reorder(const trace::HostSite& site, size_t loop, uint32_t legality, const Nest* nest,
                 const Evidence& evidence) {
  const uint32_t proved = site.loops.at(loop).legality;
  if ((proved & legality) == 0) return false;
  if ((proved & HostLoop::needs_disjoint_rows) != 0 &&
      (nest == nullptr || !rows_are_apart(*nest, evidence)))
    return false;
  const auto sites = refs_within(site, loop + 1, evidence);
  for (const auto& [number, refs] : sites) {
    for (const uint32_t ref : refs) {
      if (writes(ref, evidence) && aliases(ref, sites, evidence)) return false;
    }
  }
  return true;
}

std::string how_to_split(const HostLoop& loop) {
  return (loop.legality & HostLoop::perfect) != 0
             ? ""
             : " The statements between the loops get loops of their own, and a variable that they "
               "share becomes an array.";
}

}  // namespace perfcast::cache
