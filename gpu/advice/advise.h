// Rules that turn a launch's results into findings. Each rule is one file; docs/advice.md has what
// each looks for.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "machines/gpu.h"
#include "sched/warp/result.h"
#include "sched/warp/access_patterns.h"
#include "trace/kernel/replayed.h"

namespace perfcast::advice {

struct Saving {
  uint64_t amount = 0;  // 0 if the finding is no matter of traffic
  std::string unit;     // "sectors", "wavefronts", "requests", "accesses", "bytes", "L1 misses"
  uint64_t bytes = 0;   // the traffic that this stands for, by which findings are ranked
};

struct Finding {
  std::string rule;
  std::string file;
  uint32_t line = 0;
  std::string buffer;    // if it concerns one
  std::string evidence;  // what was seen, in whole sentences
  std::string change;    // what to do about it
  Saving saving;

  // All three in one paragraph.
  std::string message() const;
  // The program is wrong, not slow.
  bool is_fault() const { return rule == "out-of-bounds" || rule == "local-race"; }
  // Its saving is the whole app's, and not that of each launch like its own.
  bool covers_app() const { return rule == "needless-transfer"; }
  // Its change is a new order of a nest's iterations, which `perfcast tune` can make and check.
  bool reorders() const { return rule == "loop-interchange" || rule == "tiling"; }
};

inline constexpr std::array<std::string_view, 15> rule_names{
    "uncoalesced",      "misaligned",    "bank-conflict",     "local-reuse",      "set-conflict",
    "work-group-size",  "private-array", "needless-transfer", "out-of-bounds",    "local-race",
    "loop-interchange", "tiling",        "padding",           "array-of-structs", "false-sharing"};
// The last of them are for host code.
inline constexpr std::span<const std::string_view> host_rule_names(
    std::ranges::find(rule_names, "loop-interchange"), rule_names.end());

struct Evidence {
  const trace::ReplayedLaunch& launch;
  const sched::Simulation& simulation;
  const sched::AccessPatterns& patterns;
  const machines::Gpu& machine;
  uint32_t registers;  // per work-item, as assumed
};

std::vector<Finding> advise(const Evidence& evidence);

// Faults first, then the largest saving.
void rank(std::vector<Finding>& findings);

// A launch of a recording, with the list that advice on its buffers is added to.
struct SimulatedLaunch {
  const trace::ReplayedLaunch& launch;
  const sched::Simulation& simulation;
  std::vector<Finding>& findings;
};
// Its savings are for the whole app, and go to the first launch that uses each buffer.
void needless_transfers(const trace::Recording& recording,
                        const std::vector<SimulatedLaunch>& launches);

}  // namespace perfcast::advice
