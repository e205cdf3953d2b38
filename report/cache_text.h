// The parts of the text about caches that launches and host code have in common.
#pragma once

#include <string>
#include <vector>

#include "cachesim/counts.h"
#include "machines/gpu.h"

namespace perfcast::report {

// Reads, hit, writes, hit, write-backs, and the shares of cold, capacity and conflict misses.
std::vector<std::string> level_cells(const cachesim::LevelCounts& level);
std::string dram_text(const cachesim::DramCounts& dram);
// Empty if nothing was read.
std::string reuse_text(const cachesim::ReuseHistogram& histogram,
                       const machines::CacheLevel& level);

}  // namespace perfcast::report
