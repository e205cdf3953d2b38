// `--fail-on RULE`: a CI gate on one report.
#pragma once

#include <span>

#include "cli/flags.h"
#include "report/report.h"

namespace perfcast::cli {

inline constexpr int gate_failed = 3;  // the exit status

struct GateOptions {
  std::vector<std::string> fail_on;
  std::vector<std::string> waivers;
};

void add_gate(Flags& flags, GateOptions& options);
// Throws base::UsageError, before any work is done.
void check_gate(const GateOptions& options);
// Says on stderr how the gate went, and gives the exit status.
int apply_gate(const GateOptions& options, std::span<const report::Report> reports);

}  // namespace perfcast::cli
