// Runs a `--for mpi-predict` program, and takes its trace.
#pragma once

#include "base/error.h"
#include "base/files.h"
#include "machines/cluster.h"
#include "mpi/prune/build.h"
#include "mpi/simulate/rounds.h"

namespace perfcast::mpi {

struct RunOptions {
  std::vector<std::string> argv;  // {ranks} in an argument stands for their number
  bool prune = true;
  Hints hints;  // other counts for those that it was built with
};

// Throws base::SpawnError if it cannot be started, and base::Error if it fails.
Trace run_ranks(const RunOptions& options, uint32_t ranks, const machines::Cluster& cluster);

class RunFailed : public base::Error {
 public:
  RunFailed(const std::string& message, int code) : Error(message), code(code) {}
  int code;  // the program's exit status; 0 after a signal
};

// To be called first: any other program would run in earnest, and write the user's files.
void require_prediction(const base::Path& program);

}  // namespace perfcast::mpi
