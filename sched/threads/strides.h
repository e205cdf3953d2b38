// Infers a loop nest from one reference's addresses, in constant memory and however the trace has
// cut them into runs. Addresses with a constant stride form a stretch. The first addresses of the
// stretches form stretches in turn, and so on. At each depth, the stride that covers most wins.
//
// Two loops look like one if the outer goes on exactly where the inner ended.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace perfcast::sched {

struct StrideLoop {
  int64_t stride = 0;  // bytes
  double trips = 0;    // on average
};

class StrideDetector {
 public:
  void add(uint64_t address) { add(0, address); }
  void add(uint64_t address, int64_t stride, uint64_t count);

  uint64_t first_address() const { return first_address_; }
  // The innermost first, for as long as three quarters of the addresses keep to one stride.
  std::vector<StrideLoop> loops() const;

 private:
  struct Depth {
    uint64_t first = 0;  // the open stretch
    uint64_t next = 0;
    int64_t stride = 0;
    uint64_t length = 0;

    uint64_t all = 0;  // the addresses of closed stretches
    int64_t best = 0;  // Boyer and Moore's majority vote
    uint64_t lead = 0;
    uint64_t covered = 0;
    uint64_t stretches = 0;
  };

  [[gnu::always_inline]] void add(size_t depth, uint64_t address) {
    Depth& state = depths_[depth];
    if (address != state.next || state.length < 2) return start_stretch(depth, address);
    state.next += state.stride;
    ++state.length;
  }
  void start_stretch(size_t depth, uint64_t address);
  void close_stretch(size_t depth);

  std::array<Depth, 3> depths_;
  uint64_t first_address_ = 0;
};

}  // namespace perfcast::sched
