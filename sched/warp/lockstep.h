// Brings some lanes' records into step, as a warp would run them: lanes form one row only when
// they are at the same site in the same iteration of every enclosing loop. trace::Site explains why
// it is enough to let the lowest site go first.
#pragma once

#include <span>
#include <vector>

#include "trace/kernel/stream.h"

namespace perfcast::sched {

// One execution of a site, with a record for every lane. A lane that takes no part has
// `leader + 1`, which is of another site, and so equal rows have equal differences from the leader.
struct Row {
  std::span<const trace::Record> records;
  trace::Record leader;  // of the first lane that takes part
};

bool is_uniform(std::span<const trace::Record> row);

class RowSink {
 public:
  virtual ~RowSink() = default;
  virtual void take(const Row& row) = 0;
  // Takes rows from the top, `pitch` apart, while all their lanes are at one site. Gives how many.
  virtual uint32_t take_uniform(std::span<const trace::Record> top, size_t pitch, uint32_t rows);
};

class Lockstep {
 public:
  Lockstep(uint32_t first_lane, uint32_t width) : first_lane_(first_lane), width_(width) {}

  // Hands over every row that the chunk completes, and keeps the records that must wait.
  void feed(const trace::Chunk& chunk, std::span<const trace::Site> sites, RowSink& sink);

  uint32_t first_lane() const { return first_lane_; }
  uint32_t width() const { return width_; }
  uint32_t waiting(uint32_t lane) const { return waiting_.empty() ? 0 : waiting_[lane]; }
  bool finished() const { return finished_; }

 private:
  // The lanes' records, as a Chunk has them.
  struct Matrix {
    const trace::Record* records;
    size_t pitch;
    std::span<uint32_t> counts;
    std::span<const uint32_t> flags;
  };
  void merge_divergent(const Matrix& matrix, uint32_t start, std::span<const trace::Site> sites,
                       RowSink& sink);

  uint32_t first_lane_;
  uint32_t width_;
  bool finished_ = false;
  std::vector<uint32_t> waiting_;       // per lane; empty if none has any
  std::vector<trace::Record> backlog_;  // with a pitch of `width_`
};

}  // namespace perfcast::sched
