// Brings some lanes' records into step, as a warp would run them: lanes form one row only when
// they are at the same site in the same iteration of every enclosing loop. trace::Site explains why
// it is enough to let the lowest site go first.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "trace/kernel/stream.h"

namespace perfcast::sched {

// One execution of a site, with a record for every lane. An inactive lane has `leader + 1`, which
// belongs to another site. So rows with the same pattern have the same differences from the leader.
struct Row {
  std::span<const trace::Record> records;
  trace::Record leader;  // the first active lane's record
};

// Whether all the lanes are at one site.
bool is_uniform(std::span<const trace::Record> row);

class RowSink {
 public:
  virtual ~RowSink() = default;
  virtual void take(const Row& row) = 0;
  // Takes rows from the top, `pitch` apart, while all their lanes are at one site. Returns how
  // many.
  virtual uint32_t take_uniform(std::span<const trace::Record> top, size_t pitch, uint32_t rows);
};

class Lockstep {
 public:
  Lockstep(uint32_t first_lane, uint32_t width) : first_lane_(first_lane), width_(width) {}

  // Hands over every row that the chunk completes, and keeps the records that must wait.
  void feed(const trace::Chunk& chunk, std::span<const trace::Site> sites, RowSink& sink);
  // Sets its own lanes' entries of the group's `quotas` to `quota`, less the records that wait.
  void set_quotas(uint32_t quota, std::span<uint32_t> quotas) const {
    for (uint32_t lane = 0; lane < width_; ++lane)
      quotas[first_lane_ + lane] = quota - (waiting_.empty() ? 0 : std::min(quota, waiting_[lane]));
  }

  uint32_t first_lane() const { return first_lane_; }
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
