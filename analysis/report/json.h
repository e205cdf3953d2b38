// Results as JSON values, for the parts of `report` that build on them.
#pragma once

#include "report/json.h"
#include "analysis/report/report.h"

namespace perfcast::report {

// What `report_json` writes.
Json report_document(std::span<const Report> reports);

// The parts that launches and host code have in common.
Json level_json(const cachesim::LevelCounts& level);
Json level_json(const sched::HostLevelCounts& level);
Json dram_json(const cachesim::DramCounts& dram);
Json reuse_json(const cachesim::ReuseHistogram& histogram, uint32_t line);
Json finding_json(const advice::Finding& finding);

Json host_json(const HostReport& host);

}  // namespace perfcast::report
