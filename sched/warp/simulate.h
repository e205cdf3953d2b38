// Runs a launch's accesses through a GPU's memory system. docs/gpu-model.md has the model.
//
// The same source, machine and options give the same counts on any number of threads.
#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "machines/gpu.h"
#include "sched/warp/result.h"
#include "trace/kernel/stream.h"

namespace perfcast::sched {

// All but `gpu` run one group at a time, group g on SM g mod sms, and know no time. No order moves
// an access across a barrier, and requests, sectors and wavefronts are the same in all.
enum class Order : uint8_t {
  none,       // as replay ran it: each work-item for a while in turn
  seq,        // one work-item after another
  rr,         // everyone's first access, then everyone's second
  rand,       // a seeded interleaving that keeps each work-item's own order
  coalesced,  // loop iteration, then instruction, then warp
  gpu         // resident groups, whose warps interleave and wait for their misses
};
inline constexpr std::array<std::string_view, 6> order_names{"none", "seq",       "rr",
                                                             "rand", "coalesced", "gpu"};

struct Options {
  Order order = Order::gpu;
  uint64_t seed = 1;
  uint32_t registers = 20;  // per work-item: few enough not to limit any preset's occupancy
  unsigned threads = 1;
  bool warm = true;        // whether the shared caches start as the app left them
  bool reuse = false;      // measure reuse distances
  double sample = 1;       // the share of work-groups to simulate
  bool all_races = false;  // look for races in every group, not only the first few and the last
  uint64_t points = 0;     // accesses to keep for a picture, at most
};

// `progress` is told the share of the groups that are done, from the calling thread.
Simulation simulate(trace::AccessSource& source, const trace::Kernel& kernel,
                    const trace::LaunchLayout& layout, const machines::Gpu& machine,
                    const Options& options, const std::function<void(double)>& progress);

Occupancy occupancy_of(const trace::LaunchLayout& layout, const machines::Gpu& machine,
                       uint32_t registers);

// No GPU can be faster than any of these, if the traffic is right; a real one is slower.
std::vector<Bound> time_bounds(const Simulation& simulation, const trace::Kernel& kernel,
                               const trace::Arithmetic& arithmetic,
                               const machines::Gpu& machine);

}  // namespace perfcast::sched
