// Times microbenchmarks on this CPU, without counters. Other work can only slow one down, so each
// figure is the best of many runs that are spread over time. Times are cycles.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "machines/cpu.h"

namespace perfcast::machines {

struct Timing {
  double latency = 0;  // 0 if it was not measured
  double rate = 0;     // operations a cycle; for a level, bytes read
};

struct Measurements {
  double clock_ghz = 0;  // a chain of integer additions is taken to do one a cycle
  std::map<Unit, Timing> units;
  double fetch = 0;
  double forwarding = 0;  // from a store's data to that of a load of it
  uint32_t vector_bytes = 0;
  double vector_adds = 0;  // a cycle, as are the next two
  double vector_loads = 0;
  double vector_stores = 0;

  std::vector<Timing> levels;  // each cache, then memory. Latencies include the TLB's misses.
  uint64_t usable_bytes = 0;   // how much of the last cache one thread can use
};

using Progress = std::function<void(const std::string&)>;

// `caches` is not empty. Throws base::Error.
Measurements measure_this_cpu(const std::vector<CpuLevel>& caches, const Progress& progress);

}  // namespace perfcast::machines
