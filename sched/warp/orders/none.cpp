// As replay ran it: each work-item in turn, for as many records as replay gave it.
#include "sched/warp/serial_order.h"

namespace perfcast::sched {

void run_none_order(Run& run) {
  run_lane_order(run, [](Lanes& lanes, std::vector<uint32_t>& running) {
    std::erase_if(running, [&](uint32_t lane) {
      while (lanes.step(lane)) {
        if (lanes.is_drained(lane)) return false;
      }
      return true;
    });
  });
}

}  // namespace perfcast::sched
