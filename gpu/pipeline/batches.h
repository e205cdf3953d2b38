// Shares launches out among workers: on this machine as far as they fit, or as --jobs and
// --launcher ask.
#pragma once

#include <set>
#include <span>

#include "base/progress.h"
#include "gpu/gpu.h"
#include "gpu/worker/protocol.h"

namespace perfcast::gpu {

// The launches of one program.
struct Batch {
  std::vector<size_t> tasks;
  Assignment assignment;  // without them
};

// Fills in the answers to the batches' tasks, and gives the names of the devices that ran them.
std::set<std::string> run_batches(std::span<const Batch> batches, std::span<const Task> tasks,
                                  const Request& request, base::Progress& progress,
                                  std::span<Answer> answers);

}  // namespace perfcast::gpu
