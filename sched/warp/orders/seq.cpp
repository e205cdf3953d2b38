// Sequential: one work-item after another, each up to its next barrier.
#include "sched/warp/serial_order.h"

namespace perfcast::sched {

void run_seq_order(Run& run) {
  run_lane_order(run, [](Lanes& lanes, std::vector<uint32_t>& running) {
    for (const uint32_t lane : running) {
      while (lanes.step(lane)) continue;
    }
    running.clear();
  });
}

}  // namespace perfcast::sched
