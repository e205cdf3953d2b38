// A launch after replay: all that is known of it apart from its accesses.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/kernel/stream.h"

namespace perfcast::trace {

enum class Status : uint8_t {
  verified,
  differs,
  skipped,
  ran
};  // ran: there is nothing to compare with

// How replay's outputs compare with the app's.
struct Verdict {
  Status status = Status::skipped;
  std::string reason;
  double largest_error = 0;  // among floating-point outputs, as --tolerance measures it
};

struct ReplayedLaunch {
  uint32_t number = 0;  // in its recording, from 1
  Device device;        // the app's
  std::optional<double> seconds;
  bool local_size_assumed = false;
  bool groups_interact = false;  // by atomics, or addresses or branches that depend on writes
  Kernel kernel;
  LaunchLayout layout;
  std::map<std::string, std::string> sources;  // by Site::file
  Verdict verdict;
  Arithmetic arithmetic;
  uint64_t workload = 0;    // Workload::packed()
  uint64_t stands_for = 1;  // the app's launches of that workload, this one included

  // Only in a trace file: its number of launches and, in the first one, the recording's problems.
  uint64_t launches_in_file = 0;
  std::vector<std::string> problems;
};

}  // namespace perfcast::trace
