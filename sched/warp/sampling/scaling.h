// From the counts of a sample to those of the launch, with their deviations.
#pragma once

#include <span>

#include "sched/warp/sampling/methods.h"

namespace perfcast::sched {

using Counts = std::vector<Traffic>;  // for each reference

struct Term {
  double weight;
  const Traffic& traffic;
};
// Rounded, and never below zero.
Traffic weighted_sum(const std::vector<Term>& terms);
Counts scaled(std::span<const Traffic> counts, double factor);
trace::Arithmetic scaled(const trace::Arithmetic& arithmetic, double factor);

// A sample cannot show how far its caches differ from those of a whole run, so this share of every
// hit, miss and byte of DRAM traffic is allowed for that.
Deviation allowance(const Counts& counts, double share);

// Scaling up counts a sector's first use again for each group that the sample stands for. For each
// buffer, this takes the cold misses beyond its size, and lets the rule say what they really were.
// Write-backs then get the bound that follows from the misses.
struct Repeats {
  double hits;         // the share of them that hit; the others are capacity misses
  double uncertainty;  // the share for which that may be wrong
};
void correct_cold_misses(const LongLaunch& launch, Simulation& simulation, Estimate& estimate,
                         const std::function<Repeats(uint64_t buffer_bytes)>& rule);

// Scales what is not counted for each reference, once the references have been.
void finish_estimate(const LongLaunch& launch, Simulation& simulation, Estimate estimate);

}  // namespace perfcast::sched
