// Results as JSON values, for the parts of `report` that build on them.
#pragma once

#include "base/json.h"
#include "report/report.h"

namespace perfcast::report {

using Json = nlohmann::ordered_json;

inline constexpr int schema = 1;

// What `report_json` writes.
Json report_document(std::span<const Report> reports);

}  // namespace perfcast::report
