// A cache's counts, and the advice on them, as JSON. Users' scripts rely on these keys.
#pragma once

#include "cachesim/counts.h"
#include "report/finding.h"
#include "report/json.h"

namespace perfcast::report {

Json level_json(const cachesim::LevelCounts& level);
Json dram_json(const cachesim::DramCounts& dram);
Json reuse_json(const cachesim::ReuseHistogram& histogram, uint32_t line);
// Turns the bins of `reuse_json` into columns, which take less room in a page.
Json reuse_columns(const Json& histogram);
Json finding_json(const Finding& finding);

}  // namespace perfcast::report
