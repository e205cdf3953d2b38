// Runs an app that was built with `cc --for roofline`, and gives the nodes of one function's calls,
// its callees' included, as they are executed. Nothing is stored.
#pragma once

#include <memory>

#include "base/process.h"
#include "cpuside/roofline/dag/dag.h"

namespace perfcast::trace {

// Calls whose work is not among the nodes, from one line.
struct OpaqueCall {
  std::string callee;
  uint32_t line = 0;  // an index into DagProgram::lines
  uint64_t count = 0;
};

// The branches of one line, as a simple history-based predictor would fare on them.
struct BranchUse {
  uint32_t line = 0;
  uint64_t executions = 0;
  uint64_t mispredictions = 0;
};

struct DagRun {
  base::ExitStatus app;
  std::string function;                  // its full name, demangled
  std::vector<OpaqueCall> opaque_calls;  // the most frequent first
  std::vector<BranchUse> branches;       // the most mispredicted first
  std::vector<std::string> problems;     // why the figures cover only a part of the function's work
};

// The app has ended, and there is nothing to analyse.
class NoFunction : public base::Error {
 public:
  NoFunction(const std::string& message, base::ExitStatus app) : Error(message), app(app) {}
  base::ExitStatus app;
};

class DagApp : public DagSource {
 public:
  // After the last nodes. Throws NoFunction, saying which, if the app was not built for this, or
  // the function was inlined away, is misspelt or overloaded, or was never called.
  virtual DagRun finish() = 0;
};

// Throws base::SpawnError, now or from `finish`. One core is modelled, so OpenMP is asked to run
// tasks at once and to use one thread, unless the user's environment says otherwise.
std::unique_ptr<DagApp> start_dag_app(base::Command command, const std::string& function);

}  // namespace perfcast::trace
