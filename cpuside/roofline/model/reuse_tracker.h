// Finds where each access's line is: its reuse distance, and that of the line which a prefetcher
// would ask for. None of this depends on time or on the caches' sizes.
#pragma once

#include "cachesim/counts.h"
#include "cachesim/distances.h"
#include "machines/core.h"
#include "cpuside/roofline/dag/dag.h"

namespace perfcast::roofline {

struct Location {
  static constexpr uint32_t none = UINT32_MAX;

  uint32_t line = 0;  // numbered densely
  uint32_t distance = 0;
  uint32_t last_line = 0;  // another, if the access straddles two
  uint32_t ahead = none;   // the prefetcher's line
  uint32_t ahead_distance = 0;
};

class Locator {
 public:
  explicit Locator(const machines::Core& core) : core_(core) {}

  // Replaces `locations` by one for each load and store.
  void locate(std::span<const trace::Node> nodes, std::vector<Location>& locations);
  // After the call that warms the caches.
  void forget_counts() { reuse_ = {}; }

  uint32_t line_numbers() const { return distances_.numbers(); }
  uint32_t lines_used() const { return distances_.lines_used(); }
  const cachesim::ReuseHistogram& reuse() const { return reuse_; }

 private:
  struct Stream {
    uint64_t address = 0;
    int64_t stride = 0;
  };

  void look_ahead(const trace::Node& node, Location& location);

  machines::Core core_;
  unsigned line_shift_ = std::countr_zero(core_.line);
  cachesim::ReuseDistances distances_;
  cachesim::ReuseHistogram reuse_;
  std::vector<Stream> streams_;  // by instruction
};

}  // namespace perfcast::roofline
