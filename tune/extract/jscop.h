// Reads and writes Polly's JSCOP files.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/files.h"
#include "tune/search/plan.h"
#include "tune/search/scop.h"

namespace perfcast::tune {

// Parses the file and calls `use`. Any failure becomes a base::Error that names the file.
void with_json(const base::Path& file, const std::function<void(const nlohmann::json&)>& use);

Nest read_jscop(const base::Path& file, const base::IslContext& isl);
// `input` is the JSCOP that the SCoP was read from, if any. Its other keys are kept.
std::string jscop_text(const LoopPlan& plan, const Scop& scop, const std::string& input);

}  // namespace perfcast::tune
