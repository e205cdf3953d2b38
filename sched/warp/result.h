// What simulating one launch on one machine found.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "cachesim/counts.h"

namespace perfcast::sched {

struct Traffic {
  uint64_t accesses = 0;  // by work-items; a vector access is one
  uint64_t requests = 0;  // by warps
  uint64_t transactions = 0;      // sectors, or for local memory wavefronts
  uint64_t ideal = 0;     // the same, had each request's bytes been packed and aligned
  uint64_t lines = 0;     // that L1 was asked for
  std::vector<cachesim::LevelCounts> levels;
  cachesim::DramCounts dram;

  Traffic& operator+=(const Traffic& other) {
    accesses += other.accesses;
    requests += other.requests;
    transactions += other.transactions;
    ideal += other.ideal;
    lines += other.lines;
    if (levels.size() < other.levels.size()) levels.resize(other.levels.size());
    for (size_t i = 0; i < other.levels.size(); ++i) levels[i] += other.levels[i];
    dram += other.dram;
    return *this;
  }
};

// A reference's accesses outside their region. They are counted as accesses, but reach no cache.
struct Fault {
  uint32_t ref = 0;
  uint64_t count = 0;
  uint64_t group = 0;  // the lowest group and lane that made one, and its first
  uint32_t lane = 0;
  int64_t offset = 0;
};

// Two work-items used the same local memory between two barriers, and at least one wrote it.
struct Race {
  std::array<uint32_t, 2> sites{};
  std::array<uint32_t, 2> lanes{};
  uint64_t group = 0;
  uint32_t region = 0;
  uint64_t offset = 0;
};

struct Occupancy {
  uint32_t groups = 1;  // per SM
  uint32_t warps_per_group = 1;
  std::string limited_by;  // "warps", "groups", "registers" or "local memory"
  std::string too_large;   // why the machine could not run such a group at all
  uint64_t l1_bytes = 0;   // after local memory's share
};

// The least time in which one resource could do its part of the launch.
struct Bound {
  std::string resource;
  double seconds = 0;
};

// Processor seconds, summed over threads.
struct StageTimes {
  double replay = 0;
  double coalescing = 0;
  double first_level = 0;  // with the warp scheduler
  double shared_levels = 0;
};

// What one warp did at one reference.
struct Request {
  static constexpr int64_t absent = -1;  // the lane took no part, or was out of bounds

  uint32_t ref = 0;
  uint64_t group = 0;
  uint32_t first_lane = 0;       // in the group
  std::vector<int64_t> offsets;  // for that lane and those after it: bytes into the region
};

// A request, or in an order of single lanes one access, with its place in the order.
struct PlottedRequest {
  Request request;
  // In the `gpu` order, the cycle of its issue. In the others, how many plottable accesses of the
  // launch came before its first; its further lanes follow one by one.
  uint64_t position = 0;
  bool in_overview = false;  // else it is there only for its group's sake
};

// A group whose first accesses are all there.
struct PlottedGroup {
  uint64_t group = 0;
  uint64_t kept = 0;  // accesses
  bool complete = false;
};

// Accesses to global and local memory and images, for a picture. The overview spans the launch: a
// hash of each request's place chooses it, so it is the same on any number of threads.
struct AccessSample {
  std::vector<PlottedRequest> requests;  // by position
  uint64_t accesses = 0;                 // from which the overview was drawn
  uint64_t kept = 0;                     // in the overview
  std::vector<PlottedGroup> groups;
};

struct Simulation {
  std::vector<Traffic> refs;  // as trace::Kernel::refs
  Occupancy occupancy;
  uint64_t groups = 0;            // in the launch
  uint64_t simulated_groups = 0;  // if fewer, the counts are scaled up from them
  uint64_t late_write_bytes = 0;  // of the references' writes to DRAM, those that may come after its end
  std::vector<Fault> faults;
  std::vector<Race> races;
  std::vector<cachesim::ReuseHistogram> reuse;  // per level, if asked for
  std::vector<Bound> bounds;                    // the largest first
  StageTimes stages;
  std::vector<Request> examples;  // a typical one for each reference that the studied groups reached
  AccessSample sample;            // if asked for
};

}  // namespace perfcast::sched
