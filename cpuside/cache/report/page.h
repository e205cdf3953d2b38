// Host code as the page shows it. report/page/types.d.ts describes the keys.
#pragma once

#include "gpu/report/launch_page.h"

namespace perfcast::report {

// Its lists are cut, those with the fewest misses first, until it takes no more than `room` bytes.
Json host_for_page(const HostReport& host, SourcePool& sources, size_t room);

}  // namespace perfcast::report
