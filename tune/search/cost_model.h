// A rough cost for a plan, in cycles. It only ranks candidates before they are timed.
//
// It assumes a core with 4-wide vectors, 16 registers and caches of 32 KiB, 512 KiB and 16 MiB, and
// elements of 8 bytes. Each statement is costed alone, as a box of its loops.
#pragma once

#include "tune/search/plan.h"

namespace perfcast::loop {

double estimate(const Plan& plan, const Space& space, unsigned threads);

}  // namespace perfcast::loop
