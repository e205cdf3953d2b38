// Sees an Assignment through, in as many workers as it takes.
#pragma once

#include <functional>
#include <span>

#include "cli/protocol.h"

namespace perfcast::cli {

struct WorkerResults {
  std::string device;
  std::vector<Answer> answers;  // one for each task
};

// A task that crashes its worker, or takes more than its limit in seconds, is skipped and costs no
// other. Throws base::Error if there is no device to run on. `progress` gets a task and its share.
WorkerResults run_workers(Assignment assignment, std::span<const double> limits,
                          const std::function<void(size_t, double)>& progress);

}  // namespace perfcast::cli
