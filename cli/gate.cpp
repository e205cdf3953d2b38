#include "cli/gate.h"

namespace perfcast::cli {
void add_gate(Flags& /*flags*/, GateOptions& /*options*/) {}
void check_gate(const GateOptions& /*options*/) {}
int apply_gate(const GateOptions& /*options*/, std::span<const report::Report> /*reports*/) {
  return 0;
}
}  // namespace perfcast::cli
