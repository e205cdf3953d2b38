// Whether results pass a CI gate. What could not be checked fails; docs/ci-gate.md has the cases.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/diff/compare.h"

namespace perfcast::analysis {

struct Limit {
  std::string metric;
  double share = 0;
  bool fall = false;  // it limits a fall, not a rise
};

struct Waiver {
  std::string kernel;
  std::string check;  // a metric, a rule or a condition; empty for all of them
};

// What fails a launch whatever the metrics or rules are.
inline constexpr std::array launch_conditions{"skipped", "differs", "untraced"};
inline constexpr std::array pair_conditions{"vanished", "new", "range", "sampling"};

struct Failure {
  std::string machine;
  std::string kernel;
  uint64_t number = 0;
  std::string check;
  std::string message;  // whole: it names the launch
  bool waived = false;
};

struct Gate {
  std::vector<Failure> failures;
  std::vector<std::string> problems;  // of a whole document; no waiver covers them
  std::vector<std::string> notes;
  size_t checks = 0;  // of one metric or rule on one launch, made and not waived

  bool passed() const;
};

std::vector<std::string> rule_names();

Gate gate_on_limits(const Comparison& comparison, const std::vector<Limit>& limits,
                    const std::vector<Waiver>& waivers);
Gate gate_on_rules(const Document& document, const std::vector<std::string>& rules,
                   const std::vector<Waiver>& waivers);

// One line for each note and failure, and then the outcome.
std::vector<std::string> gate_lines(const Gate& gate);

}  // namespace perfcast::analysis
