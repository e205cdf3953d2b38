// A cluster, as docs/machines.md describes it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfcast::machines {

struct Link {
  double latency_us = 0;
  double gb_per_second = 0;  // 10^9 bytes

  double latency() const { return latency_us * 1e-6; }
  double seconds_for(uint64_t bytes) const {
    return static_cast<double>(bytes) * 1e-9 / gb_per_second;
  }
};

struct Cluster {
  std::string name;
  std::string title;
  std::string sources;
  std::string validation;
  std::vector<std::string> changes;  // the command-line options that changed it

  Link network;
  Link node;  // between two ranks of one node
  uint32_t ranks_per_node = 1;
  uint64_t eager_bytes = 0;  // a send of this size or more waits for its receive (rendezvous)
  double speed = 1;          // of one of its cores, relative to a core of this machine
};

}  // namespace perfcast::machines
