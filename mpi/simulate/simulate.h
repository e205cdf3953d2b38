// Gives a trace its times on a cluster.
//
// A message takes its link's latency, plus its bytes over the bandwidth. A rank sends one message
// at a time; nothing else is shared. One that waits for its receive starts only once that is
// posted.
#pragma once

#include "mpi/simulate/prediction.h"
#include "mpi/simulate/rounds.h"

namespace perfcast::mpi {

// Seconds for each segment, from the rates that the measured ranks had in each region.
std::vector<double> segment_seconds(const Trace& trace, const machines::Cluster& cluster);

Prediction simulate(const Trace& trace, const machines::Cluster& cluster);

}  // namespace perfcast::mpi
