// A rough cost of a plan, in cycles. It is used only to rank candidates before they are timed.
//
// It assumes a core with 4-wide vectors, 16 registers and caches of 32 KiB, 512 KiB and 16 MiB, and
// elements of 8 bytes. Each statement is costed alone, as a box of its loops.
#pragma once

#include "tune/search/plan.h"

namespace perfcast::tune {

double estimate(const LoopPlan& plan, const ScheduleSpace& space, unsigned threads);

}  // namespace perfcast::tune
