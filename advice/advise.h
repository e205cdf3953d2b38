// Rules that turn a launch's results into findings. Each rule is one file.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "machines/machine.h"
#include "sched/warp/result.h"
#include "trace/replayed.h"

namespace perfcast::advice {

struct Saving {
  uint64_t amount = 0;  // in this launch; 0 if the finding is a fault, not a waste
  std::string unit;     // "sectors", "wavefronts", "requests", "accesses" or "bytes"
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
};

inline constexpr std::array<std::string_view, 10> rule_names{
    "uncoalesced",     "misaligned",    "bank-conflict",     "local-reuse",   "set-conflict",
    "work-group-size", "private-array", "needless-transfer", "out-of-bounds", "local-race"};

struct Evidence {
  const trace::ReplayedLaunch& launch;
  const sched::Simulation& simulation;
  const machines::Machine& machine;
};

std::vector<Finding> advise(const Evidence& evidence);

}  // namespace perfcast::advice
