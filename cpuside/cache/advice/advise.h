// Rules for host code. Each is one file; docs/advice.md has what each looks for.
#pragma once

#include "gpu/advice/advise.h"
#include "sched/threads/simulate.h"

namespace perfcast::advice {

struct HostEvidence {
  const trace::HostProcess& process;
  const sched::HostSimulation& simulation;
  const machines::Cpu& cpu;
};

// In place of a rule: an interchange would save misses, but may change the results. It has no
// change.
inline constexpr const char* fixed_order = "fixed-order";

std::vector<Finding> advise(const HostEvidence& evidence);

}  // namespace perfcast::advice
