// What every JSON result has in common.
#pragma once

#include "base/json.h"

namespace perfcast::report {

using Json = nlohmann::ordered_json;

inline constexpr int schema = 1;

}  // namespace perfcast::report
