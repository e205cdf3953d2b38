// Times microbenchmarks on this CPU, without counters. Other work can only slow one down, so each
// figure is the best of many runs that are spread over time. Times are cycles.
//
// The clock is a chain of integer additions, and units are timed with dependent and independent
// instructions. A level's latency is a pointer chase through a few pages at a time, and its
// bandwidth one thread's reads and stores in order. The last cache ends where the latency is
// halfway to memory's. Chases through many pages show the TLB, and many at once the fill buffers.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "machines/cpu.h"

namespace perfcast::machines {

struct Timing {
  double latency = 0;     // 0 if it was not measured
  double rate = 0;        // operations a cycle; for a level, bytes read
  double store_rate = 0;  // for a level, the bytes of the lines that are stored to
  double scattered = 0;   // for a level, the time of each of many independent loads at random
};

struct Measurements {
  double clock_ghz = 0;  // a chain of integer additions is taken to do one a cycle
  std::map<Unit, Timing> units;
  double fetch = 0;
  double forwarding = 0;  // from a store's data to that of a load of it
  uint32_t vector_bytes = 0;
  double vector_adds = 0;  // a cycle, as are the next three
  double vector_loads = 0;
  double vector_stores = 0;
  double vector_divisions = 0;

  std::vector<Timing> levels;  // each cache, then memory, with few pages in use at a time
  // Memory again, with misses of the TLB: on a few dozen MiB at a time, and on all of a large
  // region.
  struct Walks {
    uint64_t bytes = 0;
    Timing timing;
  } near_walks, far_walks;
  uint64_t usable_bytes = 0;  // how much of the last cache one thread can use
};

using Progress = std::function<void(const std::string&)>;

// A chain of integer additions is timed for some milliseconds.
double measure_clock_ghz();

// `caches` is not empty. Throws base::Error.
Measurements measure_this_cpu(const std::vector<CpuLevel>& caches, const Progress& progress);

}  // namespace perfcast::machines
