// `--fail-on RULE`, a CI gate on one report, and what `diff --fail-on` shares with it.
#pragma once

#include <span>

#include "cli/flags.h"
#include "analysis/diff/gate.h"
#include "analysis/report/report.h"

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

// `parse_check` gives the metric or rule that a name stands for. Both throw base::UsageError.
std::vector<report::Waiver> waivers_of(
    const GateOptions& options, const std::function<std::string(const std::string&)>& parse_check);
// As `apply_gate`, for a gate that has been judged.
int announce(const report::Gate& gate);

}  // namespace perfcast::cli
