// A seeded random interleaving that keeps each work-item's own order.
#include "sched/warp/serial_order.h"

namespace perfcast::sched {

void run_rand_order(Run& run) {
  base::Random random(run.options.seed);
  run_lane_order(run, [&](Lanes& lanes, std::vector<uint32_t>& running) {
    if (uint32_t& lane = running[random.below(running.size())]; !lanes.step(lane)) {
      lane = running.back();
      running.pop_back();
    }
  });
}

}  // namespace perfcast::sched
