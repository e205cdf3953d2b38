// Builds and samples one combination of a suite, and keeps the outcome in its folder.
#pragma once

#include "cpuside/blocks/profile.h"
#include "cpuside/blocks/sampling.h"
#include "cpuside/blocks/suite.h"

namespace perfcast::blocks {

struct Outcome {
  uint32_t format = 1;
  std::string key;     // of all that it depends on
  std::string status;  // "ok", "build failed" or "run failed"
  std::string detail;
  double seconds = 0;  // of its run commands
  Profile profile;
};

// It changes with the commands, the options and the member's own file, but not with other files.
std::string key_of(const Combination& combination, const SamplingOptions& options,
                   const std::string& cpu);

// The commands write to our own stdout and stderr.
void run_combination(const Combination& combination, const SamplingOptions& options,
                     const std::string& cpu);

// Empty if the combination has none, or a damaged one. Throws base::Error for a newer format.
std::optional<Outcome> stored_outcome(const Combination& combination);
base::Path outcome_file(const Combination& combination);

}  // namespace perfcast::blocks
