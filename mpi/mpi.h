// What `mpi predict` found for one number of ranks. Times are seconds, from MPI_Init to
// MPI_Finalize; those of sites and loops are means over the ranks.
#pragma once

#include "machines/cluster.h"
#include "mpi/runtime/trace.h"

namespace perfcast::mpi {

struct Times {
  double compute = 0;
  double transfer = 0;  // in MPI, while a message is on its way
  double waiting = 0;   // in MPI, because the other rank is not there yet
};

struct RankResult {
  uint64_t instructions = 0;
  uint64_t messages_sent = 0;  // by point-to-point calls
  uint64_t bytes_sent = 0;
  uint64_t peak_bytes = 0;
  Times times;
};

struct SiteResult {
  std::string place;
  std::string call;
  Times times;
};

struct LoopResult {
  std::string function;
  std::string place;
  double seconds = 0;
  double rate = 0;        // IR instructions a second
  bool measured = false;  // else that is the mean rate
};

struct Prediction {
  uint32_t ranks = 0;
  uint32_t nodes = 0;
  double seconds = 0;
  Times mean;
  double most_compute = 0;
  uint64_t peak_bytes = 0;
  std::vector<RankResult> per_rank;
  std::vector<SiteResult> sites;  // the costliest first
  std::vector<LoopResult> loops;
  std::vector<trace::MpiTrace::Note> notes;
  std::vector<uint32_t> measured_ranks;
  double measured_seconds = 0;
  double own_seconds = 0;  // that predicting took

  double efficiency() const { return seconds > 0 ? mean.compute / seconds : 1; }
  double imbalance() const {
    return most_compute > mean.compute ? most_compute / mean.compute - 1 : 0;
  }
  double node_hours() const { return nodes * seconds / 3600; }
};

struct Scaling {
  std::string command;
  machines::Cluster cluster;
  bool pruned = true;
  std::vector<Prediction> predictions;  // by ranks
};

}  // namespace perfcast::mpi
