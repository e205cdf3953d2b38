// `perfcast roofline`: runs an app that was built with `cc --for roofline`, and schedules the
// instructions that one function executes on models of CPU cores.
#pragma once

#include "cpuside/roofline/dag/app.h"
#include "cpuside/roofline/model/analyse.h"
#include "machines/reader.h"

namespace perfcast::roofline {

struct Request {
  base::Command app;
  std::string function = "main";
  std::vector<machines::Cpu> cpus;  // at least one
  Options options;
};

struct Result {
  TracedRun run;
  std::vector<machines::Cpu> cpus;
  std::vector<Analysis> analyses;  // one for each CPU
};

// Runs the app once for all the CPUs. Throws base::AppNotStarted, NothingToAnalyse or base::Error.
Result run(const Request& request);

// Loads the named CPUs, or else the default one. `erm` holds ERM's options, as NAME=VALUE.
std::vector<machines::Cpu> load_cpus(std::vector<std::string> names,
                                     const machines::Overrides& overrides,
                                     const std::vector<std::string>& erm, bool warm);

}  // namespace perfcast::roofline
