// Places nodes in one greedy pass. A placed node never moves, and later ones may fill earlier
// holes. scheduler.cpp has the rules; tests/cpuside/roofline/naive_scheduler.h has them as
// plain code that goes cycle by cycle.
#pragma once

#include "cpuside/roofline/model/reservation_table.h"
#include "cpuside/roofline/model/reuse_tracker.h"
#include "cpuside/roofline/model/store_times.h"

namespace perfcast::roofline {

// No node is placed more than this many cycles before the latest one. That bounds our memory use
// for a core without a reorder buffer.
inline constexpr uint64_t window_cycles = 1 << 20;

// The units on which the node would issue on this core; none for a load or a store.
Activity units_for(const Node& node, const machines::Core& core);

// Consecutive nodes, with an AccessReuse for each load and store.
struct Batch {
  std::vector<Node> nodes;
  std::vector<AccessReuse> reuses;
  // How many of each have been numbered so far.
  size_t registers = 0;
  size_t instructions = 0;
  size_t lines = 0;
};

class Scheduler {
 public:
  explicit Scheduler(const machines::Core& core);
  // Continues on another core, which may differ only in resources that have not been used yet.
  void switch_core(const machines::Core& core);

  void run(const Batch& batch);
  uint64_t cycles() const { return schedule_.cycles; }
  Schedule finish();

 private:
  // The times at which the entries of a buffer are free, sorted in a ring. A new time is nearly
  // always among the latest, which makes this quicker than a heap.
  class BufferEntries {
   public:
    explicit BufferEntries(uint32_t size = 0)
        : size_(size), times_(std::bit_ceil(size + 1)), mask_(times_.size() - 1) {}
    bool exists() const { return size_ != 0; }
    uint64_t earliest() const { return times_[first_ & mask_]; }
    void hold_earliest_until(uint64_t time);

   private:
    size_t size_;
    std::vector<uint64_t> times_;
    size_t mask_;
    size_t first_ = 0;
  };
  struct Line {
    uint64_t ready = 0;
    uint64_t source : 3 = 0;      // the level from which it was last fetched
    uint64_t stored : 58 = 0;     // no store to it forwards later than this
    uint64_t prefetched : 3 = 0;  // the level into which it was prefetched since its last use
  };
  struct Placed {
    uint64_t issue;
    uint64_t end;
  };

  void fetch(bool takes_slot);
  uint64_t wait_for(machines::Buffer buffer);
  void hold(machines::Buffer buffer, uint64_t from, uint64_t until);
  uint32_t cycles_held(machines::Unit unit, const Node& node) const;
  Placed place(machines::Unit unit, const Node& node, uint64_t earliest, uint16_t ports);
  void retire(machines::Unit unit, const Node& node, Placed placed, uint64_t waits_until,
              machines::Unit cause);
  uint64_t compute(machines::Unit unit, const Node& node, uint64_t ready, unsigned flops);
  uint64_t operate(const Node& node, uint64_t ready);
  uint32_t level_of(uint32_t line, uint32_t distance) const;
  uint64_t access(const Node& node, const AccessReuse& reuse, uint64_t ready);
  uint64_t walk(uint64_t start, bool far);
  void mark_region(bool begins);
  void prefetch(const AccessReuse& reuse, uint32_t served_by, uint64_t trigger);

  machines::Core core_;
  std::array<uint64_t, 3> cache_lines_{};
  ReservationTable table_;
  Schedule schedule_;
  std::vector<uint64_t> ready_;  // by register
  std::vector<Line> lines_;
  StoreTimes stores_;

  uint64_t fetch_cycle_ = 0;  // the cycle in which the front end is taking nodes
  uint32_t entered_ = 0;      // how many it has taken in that cycle
  std::array<BufferEntries, machines::buffer_count> buffers_;
  BufferEntries walkers_;
  std::vector<uint64_t> reorder_;  // when each entry is free, in a ring
  size_t oldest_ = 0;
  uint64_t last_load_ = 0;
  uint64_t last_store_ = 0;
  uint64_t prefetches_end_ = 0;
  ParallelPart fork_;  // as they stood when the open parallel region began
};

}  // namespace perfcast::roofline
