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
  uint64_t cost = 0;      // sectors, or for local memory wavefronts
  uint64_t ideal = 0;     // the same, had each request's bytes been packed and aligned
  uint64_t lines = 0;     // that L1 was asked for
  std::vector<cachesim::LevelCounts> levels;
  cachesim::DramCounts dram;

  Traffic& operator+=(const Traffic& other) {
    accesses += other.accesses;
    requests += other.requests;
    cost += other.cost;
    ideal += other.ideal;
    lines += other.lines;
    if (levels.size() < other.levels.size()) levels.resize(other.levels.size());
    for (size_t i = 0; i < other.levels.size(); ++i) levels[i] += other.levels[i];
    dram += other.dram;
    return *this;
  }
};

// A port's accesses outside their region. They are counted as accesses, but reach no cache.
struct Fault {
  uint32_t port = 0;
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

struct Simulation {
  std::vector<Traffic> ports;  // as trace::Kernel::ports
  Occupancy occupancy;
  uint64_t groups = 0;            // in the launch
  uint64_t simulated_groups = 0;  // if fewer, the counts are scaled up from them
  std::vector<Fault> faults;
  std::vector<Race> races;
  std::vector<cachesim::ReuseHistogram> reuse;  // per level, if asked for
  std::vector<Bound> bounds;                    // the largest first
  StageTimes stages;
};

}  // namespace perfcast::sched
