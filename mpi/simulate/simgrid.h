// A trace as SimGrid's SMPI replays it: a file for each rank, and the cluster as a platform.
// Its replay ignores communicators, so every collective becomes its messages.
#pragma once

#include "base/files.h"
#include "machines/cluster.h"
#include "mpi/simulate/rounds.h"

namespace perfcast::mpi {

// Gives the command that replays it, from inside the folder. Throws base::Error.
std::string write_simgrid(const Trace& trace, const machines::Cluster& cluster,
                          const base::Path& folder);

}  // namespace perfcast::mpi
