// Whole requests: by loop iteration, then by instruction, then by warp.
#include "sched/warp/serial_order.h"

namespace perfcast::sched {

void run_coalesced_order(Run& run) { run_requests(run, /*to_caches=*/true); }

}  // namespace perfcast::sched
