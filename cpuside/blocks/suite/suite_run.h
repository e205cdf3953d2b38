// Runs a suite. Each combination is built and sampled by a job, which keeps the outcome in the
// combination's folder, so that a later command can reuse it.
#pragma once

#include "cpuside/blocks/blocks.h"
#include "cpuside/blocks/suite/suite.h"

namespace perfcast::blocks {

// Says on stderr which stored results are out of date, and which combinations failed.
Result run_suite(const Request& request);

struct Outcome {
  uint32_t format = 1;
  std::string key;  // a hash of its commands and options; dependencies_file has the files it used
  RunStatus status = RunStatus::not_run;
  std::string detail;
  double seconds = 0;  // of its run commands
  Profile profile;
};

// The commands write to our own stdout and stderr. A failure leaves an earlier result in its place.
Outcome run_combination(const Combination& combination, const Request& request);

// These files are in the combination's folder.
inline constexpr const char* log_file = "log";
inline constexpr const char* outcome_file = "outcome.json";
inline constexpr const char* failure_file = "failure.json";
inline constexpr const char* dependencies_file = "dependencies.json";
base::Path file_of(const Combination& combination, const char* name);

// Empty if there is none, or a damaged one. Throws base::Error for a newer format.
std::optional<Outcome> stored_outcome(const base::Path& file);

// Why it must be measured again; empty if it need not. `context` is from base::context_of.
std::string why_outdated(const Outcome& outcome, const Combination& combination,
                         const Request& request, const std::string& context);

}  // namespace perfcast::blocks
