// The orders in which each work-item's accesses stand alone: none, seq, rr and rand.
#pragma once

#include <functional>

#include "base/hash.h"
#include "sched/warp/simulate.h"

namespace perfcast::sched {

// Hands each of one group's accesses to `visit`, with its lane.
void visit_lanes(trace::GroupCursor& cursor, uint32_t lanes, uint32_t room,
                 const trace::Kernel& kernel, Order order, base::Random& random,
                 const std::function<void(uint32_t, trace::Record)>& visit);

}  // namespace perfcast::sched
