// Round robin: every work-item's first access, then every work-item's second.
#include "sched/warp/serial_order.h"

namespace perfcast::sched {

void run_rr_order(Run& run) {
  run_lane_order(run, [](Lanes& lanes, std::vector<uint32_t>& running) {
    std::erase_if(running, [&](uint32_t lane) { return !lanes.step(lane); });
  });
}

}  // namespace perfcast::sched
