// A cluster, as docs/formats/machine.md describes it.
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

enum class Topology : uint8_t { flat, fat_tree, dragonfly };
inline const std::vector<std::string_view> topology_names{"flat", "fat-tree", "dragonfly"};

// What a large message needs of its receiver, once the receive is posted.
enum class MessageProgress : uint8_t {
  asynchronous,
  in_calls,  // it starts only while the receiver is in MPI
  late_ack   // and its sender hears of its arrival only when the receiver next waits in MPI
};
inline const std::vector<std::string_view> progress_names{"asynchronous", "in-calls", "late-ack"};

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
  double overhead_us = 0;    // of the sender, and of the receiver; a part of the latency
  MessageProgress progress = MessageProgress::in_calls;
  MessageProgress node_progress = MessageProgress::in_calls;

  Topology topology = Topology::flat;
  uint32_t nodes_per_switch = 1;
  uint32_t uplinks = 1;  // of a fat tree's switch, or between two groups of a dragonfly
  uint32_t switches_per_group = 1;

  double memory_gb_per_second = 0;  // of a whole node
  uint64_t cache_bytes = 0;         // its last level
  double noise_percent = 0;
  double noise_us = 0;  // of one interruption
  Link storage;         // that all ranks share
};

}  // namespace perfcast::machines
