// Rules that turn a launch's results into findings. Each rule is one file.
#pragma once

#include <string>
#include <vector>

#include "machines/machine.h"
#include "sched/warp/result.h"
#include "trace/replayed.h"

namespace perfcast::advice {

struct Finding {
  std::string rule;
  std::string file;
  uint32_t line = 0;
  std::string message;
};

struct Evidence {
  const trace::ReplayedLaunch& launch;
  const sched::Simulation& simulation;
  const machines::Machine& machine;
};

std::vector<Finding> advise(const Evidence& evidence);

}  // namespace perfcast::advice
