// What sampling.h chooses between.
#pragma once

#include <string_view>

#include "base/error.h"
#include "cpuside/blocks/sampling/sampling.h"

namespace perfcast::blocks {

// Thrown before the command has started. The message is only the reason.
class PerfForbidden : public base::Error {
 public:
  using base::Error::Error;
};

SampledRun sample_by_perf(const base::Command& command, const SamplingOptions& options);
// `why` completes "Sampled by a timer, ...".
SampledRun sample_by_timer(base::Command command, const SamplingOptions& options,
                           const std::string& why);

// The errors of these two do not name the file.
Samples parse_perf_data(std::string_view bytes);
Samples parse_sample_list(std::string_view text, const base::Path& folder);

}  // namespace perfcast::blocks
