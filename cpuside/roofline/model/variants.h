// For --sensitivity: a copy of the core for each limited resource, with that one twice as good.
#pragma once

#include "cpuside/roofline/model/result.h"

namespace perfcast::roofline {

struct Variant {
  Sensitivity what;
  machines::Core core;
  Activity diverges_at = 0;  // if not 0, it behaves as the original until one of these units issues
};

std::vector<Variant> variants_of(const machines::Core& core);

}  // namespace perfcast::roofline
