// Builds and samples one combination of a suite, and keeps the outcome in its folder.
#pragma once

#include "cpuside/blocks/profile/profile.h"
#include "cpuside/blocks/sampling/sampling.h"
#include "cpuside/blocks/suite/suite.h"

namespace perfcast::blocks {

struct Outcome {
  uint32_t format = 1;
  std::string key;     // of its commands and options; base/dependencies.h has the rest
  std::string status;  // "ok", "build failed" or "run failed"
  std::string detail;
  double seconds = 0;  // of its run commands
  Profile profile;
};

// The commands write to our own stdout and stderr. A failure leaves an earlier result in its place.
Outcome run_combination(const Combination& combination, const SamplingOptions& options,
                        const std::string& cpu);

// These are in the combination's folder.
inline constexpr const char* outcome_file = "outcome.json";
inline constexpr const char* failure_file = "failure.json";
inline constexpr const char* dependencies_file = "dependencies.json";
base::Path file_of(const Combination& combination, const char* name);

// Empty if there is none, or a damaged one. Throws base::Error for a newer format.
std::optional<Outcome> stored_outcome(const base::Path& file);

// Why it cannot stand for a run now; empty if it can. `context` is from base::context_of.
std::string why_outdated(const Outcome& outcome, const Combination& combination,
                         const SamplingOptions& options, const std::string& cpu,
                         const std::string& context);

}  // namespace perfcast::blocks
