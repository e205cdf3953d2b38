// Host code's miss-rate curve as a picture: for each level, the share of its reads that a fully
// associative LRU cache of each size would miss, with the simulated cache marked.
#pragma once

#include "report/chart/chart.h"
#include "cpuside/cache/report/breakdown.h"

namespace perfcast::report {

// The bytes of the picture. Throws base::Error if nothing was read.
std::string miss_plot(std::span<const HostReport* const> hosts, ImageFormat format);

}  // namespace perfcast::report
