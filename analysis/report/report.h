// What simulating kernels and host code found, and the forms in which it can be shown.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpu/advice/advise.h"
#include "cpuside/cache/report/breakdown.h"
#include "report/style.h"
#include "sched/warp/simulate.h"
#include "trace/kernel/replayed.h"
#include "trace/recording/coverage.h"

namespace perfcast::report {

struct LaunchReport {
  trace::ReplayedLaunch launch;
  std::optional<sched::Simulation> simulation;  // none if it could not be run
  std::vector<advice::Finding> advice;
  std::optional<double> replay_seconds;  // of the kernel without instrumentation
  std::optional<double> enqueued;        // as trace::Launch::start; none from a trace file
};

// On one GPU and one CPU.
struct Report {
  machines::Gpu machine;
  sched::Options options;
  double tolerance = 0;
  bool counts_only = false;  // the simulations hold accesses and nothing else
  bool profile = false;      // show where perfcast's own time went
  std::string replay_device;
  std::vector<LaunchReport> launches;
  std::vector<trace::LaunchTotal> launch_totals;
  std::vector<trace::EventTotal> event_totals;
  std::vector<trace::Event> events;  // the first ones only, if there are `unlogged_events`
  uint64_t unlogged_events = 0;
  std::vector<trace::Unrepresented> unrepresented;
  std::vector<std::string> problems;  // how the input is damaged, or the result partial
  std::vector<std::string> notes;
  bool has_kernels = true;                 // else the input is host code alone, and there is no GPU
  std::shared_ptr<const HostReport> host;  // none if the input has no host code
};

// Several reports pair each GPU with each CPU. These give each GPU's or CPU's results once.
std::vector<Report> kernel_reports(std::span<const Report> reports);
std::vector<const HostReport*> host_reports(std::span<const Report> reports);

// The same input on one machine or several. Text is 100 columns wide at most.
std::string report_text(std::span<const Report> reports, Style style);
// Only how each launch's replay went.
std::string replay_text(const Report& report, Style style);
std::string report_json(std::span<const Report> reports);

}  // namespace perfcast::report
