// A cache's counts as text.
#pragma once

#include <string>
#include <vector>

#include "cachesim/counts.h"
#include "machines/gpu.h"

namespace perfcast::report {

// For each of the histogram's limits, the reads that a fully associative LRU cache would miss.
std::vector<uint64_t> misses_by_size(const cachesim::ReuseHistogram& histogram);

// Reads, hit, writes, hit, write-backs, and the shares of cold, capacity and conflict misses.
std::vector<std::string> level_cells(const cachesim::LevelCounts& level);
std::string dram_text(const cachesim::DramCounts& dram);
// Empty if nothing was read.
std::string reuse_text(const cachesim::ReuseHistogram& histogram,
                       const machines::CacheLevel& level);

}  // namespace perfcast::report
