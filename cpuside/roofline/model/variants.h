// A core with one thing twice as good, for each thing that limits it.
#pragma once

#include "cpuside/roofline/model/result.h"

namespace perfcast::roofline {

struct Variant {
  Sensitivity what;
  machines::Core core;
  Activity needs = 0;  // if not 0, it behaves as the original until one of these units issues
};

std::vector<Variant> variants_of(const machines::Core& core);

}  // namespace perfcast::roofline
