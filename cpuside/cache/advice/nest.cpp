// A nest has up to three loops, rebuilt from the strides of its accesses, and half a million
// accesses are simulated before and after a change. A rule stays silent where that is not within a
// factor of two of the real misses. Loops that merely repeat, such as time steps, are never
// reordered.

#include "cpuside/cache/advice/nest.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "cachesim/cpu_hierarchy.h"
#include "cpuside/cache/advice/helpers.h"

namespace perfcast::cache {
namespace {

constexpr uint64_t sample = 1 << 19;

uint64_t accesses_of(const sched::HostTraffic& traffic) {
  return std::max(traffic.loads, traffic.stores);
}

// No change of order or layout within one thread touches coherence misses.
uint64_t own_misses(const sched::HostTraffic& traffic) {
  return l1_misses(traffic) - traffic.levels[0].coherence;
}

bool stays_in_memory(const Nest& nest) {
  return std::ranges::all_of(nest.streams, [&](const NestStream& stream) {
    double low = stream.address;
    double high = low + stream.size;
    for (size_t loop = 0; loop < nest.trips.size(); ++loop)
      (stream.strides[loop] < 0 ? low : high) += (nest.trips[loop] - 1.0) * stream.strides[loop];
    return low >= 0 && high < cachesim::address_limit;
  });
}

// Calls row(the three counters, the innermost first; the length) in order, while it returns true.
template <class Row>
void for_each_row(const Nest& nest, const Row& row) {
  const auto [inner, middle, outer] = nest.trips;
  const uint64_t width = nest.tile == 0 ? inner : nest.tile;
  const uint64_t height = nest.tile == 0 ? middle : nest.tile;
  const uint64_t layers = nest.depth == 3 ? outer : 1;
  for (uint64_t front = 0; front < outer; front += layers) {
    for (uint64_t top = 0; top < middle; top += height) {
      for (uint64_t left = 0; left < inner; left += width) {
        for (uint64_t z = front; z < front + layers; ++z) {
          for (uint64_t y = top; y < std::min(middle, top + height); ++y) {
            if (!row(std::array{left, y, z}, std::min(width, inner - left))) return;
          }
        }
      }
    }
  }
}

std::optional<double> miss_rate_of(const Nest& nest, const Evidence& evidence) {
  if (!stays_in_memory(nest)) return std::nullopt;
  cachesim::CpuHierarchy cache({.levels = {evidence.cpu.levels[0]}}, 1, false, false);
  std::vector<cachesim::CpuStream> streams;
  for (const NestStream& stream : nest.streams) {
    const trace::HostOp op = site_of(stream.ref, evidence).op;
    streams.push_back(
        {0, stream.strides[0], cache.add_account(), stream.size, cachesim::use_of(op)});
  }
  const uint64_t most = sample / streams.size() + 1;
  uint64_t iterations = 0;
  for_each_row(nest, [&](const std::array<uint64_t, 3>& counters, uint64_t length) {
    for (size_t i = 0; i < streams.size(); ++i) {
      streams[i].address = nest.streams[i].address;
      for (size_t loop = 0; loop < counters.size(); ++loop)
        streams[i].address += counters[loop] * nest.streams[i].strides[loop];
    }
    length = std::min(length, most - iterations);
    cache.loop(streams, length);
    cache.forward_requests();
    return (iterations += length) < most;
  });
  cache.finish();
  double misses = 0;
  for (const cachesim::CpuStream& stream : streams) {
    const cachesim::LevelCounts counts = cache.tally(0, stream.account).counts();
    misses += counts.read_misses + counts.write_misses;
  }
  return misses / iterations / streams.size();
}

// The loop that steps once in `period` accesses. It may be a part of one of the walk's.
std::optional<sched::StrideLoop> loop_at(uint64_t period, const sched::StridePattern& walk) {
  double inside = 1;
  for (const sched::StrideLoop& loop : walk.loops) {
    if (inside * loop.trips > 1.5 * period)
      return {{loop.stride * std::lround(period / inside), inside * loop.trips / period}};
    inside *= loop.trips;
  }
  return std::nullopt;
}

void find_loops(Nest& nest, size_t in_source, const Evidence& evidence) {
  uint64_t period = 1;
  for (size_t depth = 0; depth < nest.trips.size(); ++depth) {
    double trips = HUGE_VAL;
    bool moves = false;
    for (NestStream& stream : nest.streams) {
      const auto loop = loop_at(period, evidence.simulation.strides[stream.ref]);
      if (!loop) return;
      stream.strides[depth] = loop->stride;
      trips = std::min(trips, loop->trips);
      moves = moves || loop->stride != 0;
    }
    period *= nest.trips[depth] = std::lround(trips);
    if (moves && nest.depth == depth && depth < in_source) ++nest.depth;
  }
}

// From the regular references of one loop's body, in the order of their first use.
Nest nest_of(const std::vector<uint32_t>& refs, const Evidence& evidence) {
  std::map<uint32_t, sched::HostTraffic> traffic;  // with a vector as its lanes
  std::map<uint32_t, sched::HostTraffic> sites;
  for (const uint32_t ref : refs) {
    sched::HostTraffic& own = traffic[ref] = evidence.simulation.refs[ref];
    own.loads *= evidence.process.lanes_of(ref);
    own.stores *= evidence.process.lanes_of(ref);
    sites[evidence.process.refs[ref].site] += own;
  }
  uint64_t most = 0;
  for (const auto& [site, sum] : sites) most = std::max(most, accesses_of(sum));

  Nest nest;
  std::map<std::pair<uint32_t, std::string>, uint32_t> arrays;
  for (const uint32_t ref : refs) {
    const auto [site, object, size] = evidence.process.refs[ref];
    sched::HostTraffic& sum = sites[site];
    // A rare branch, a rare call, or a later one with another array, adds no stream.
    if (2 * accesses_of(sum) < most || 10 * accesses_of(traffic[ref]) < accesses_of(sum)) continue;
    const uint32_t array =
        arrays.try_emplace({object, evidence.process.sites[site].variable}, arrays.size())
            .first->second;
    nest.streams.push_back({.ref = ref,
                            .array = array,
                            .misses = own_misses(sum),
                            .address = evidence.simulation.strides[ref].address,
                            .size = std::max(size / evidence.process.lanes_of(ref), 1U)});
    sum.loads = accesses_of(sum);  // an update counts once here
    nest.traffic += sum;
    sum = {};
  }
  if (!nest.streams.empty()) find_loops(nest, site_of(refs[0], evidence).loops.size(), evidence);
  return nest;
}

}  // namespace

const NestStream& Nest::worst() const {
  return *std::ranges::max_element(streams, {}, &NestStream::misses);
}

uint64_t Nest::start_of(uint32_t array) const {
  uint64_t start = UINT64_MAX;
  for (const NestStream& stream : streams) {
    if (stream.array == array) start = std::min(start, stream.address);
  }
  return start;
}

std::vector<Nest> nests_of(const Evidence& evidence, uint64_t misses) {
  std::map<std::tuple<std::string, std::string, uint32_t, size_t>, std::vector<uint32_t>> bodies;
  for (uint32_t ref = 0; ref < evidence.simulation.strides.size(); ++ref) {
    const trace::HostSite& site = site_of(ref, evidence);
    // Code that is not optimised keeps its counters on the stack.
    const bool is_variable = evidence.simulation.strides[ref].varying_bits == 0 &&
                             evidence.process.objects[evidence.process.refs[ref].object].kind ==
                                 trace::HostObject::Kind::stack;
    if (is_variable || site.loops.empty() || evidence.simulation.strides[ref].loops.empty())
      continue;
    bodies[{site.file, site.function, site.loops.back().line, site.loops.size()}].push_back(ref);
  }
  std::vector<Nest> nests;
  for (const auto& [where, refs] : bodies) {
    Nest nest = nest_of(refs, evidence);
    if (nest.depth == 0 || own_misses(nest.traffic) < std::max(least_saving, misses / 50)) continue;
    nest.miss_rate = miss_rate_of(nest, evidence).value_or(0);
    const double explained = nest.miss_rate * nest.traffic.loads / own_misses(nest.traffic);
    if (explained > 0.5 && explained < 2) nests.push_back(std::move(nest));
  }
  return nests;
}

uint64_t saved_by(const Nest& changed, const Evidence& evidence) {
  const double left = miss_rate_of(changed, evidence).value_or(HUGE_VAL) / changed.miss_rate;
  return std::llround(own_misses(changed.traffic) * std::max(0.0, 1 - left));
}

}  // namespace perfcast::cache
