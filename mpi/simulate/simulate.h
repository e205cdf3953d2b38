// A discrete-event simulation of a trace on a cluster.
//
// A message takes its link's latency, plus its bytes divided by the bandwidth. A rank sends one
// message at a time, and there is no other contention. A rendezvous message starts only once its
// receive is posted.
#pragma once

#include "mpi/mpi.h"

namespace perfcast::mpi {

// The seconds of each segment, from the rates that the measured ranks had in each region.
std::vector<double> segment_seconds(const Trace& trace, const machines::Cluster& cluster);

Prediction simulate(const Trace& trace, const machines::Cluster& cluster);

}  // namespace perfcast::mpi
