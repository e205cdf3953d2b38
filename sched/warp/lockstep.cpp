#include "sched/warp/lockstep.h"

#include <algorithm>

#include "base/vectorised.h"

namespace perfcast::sched {
namespace {

using trace::Chunk;
using trace::Record;

// A lane's rank is its next site, or one of these. No lane passes a barrier before the others.
constexpr uint32_t at_barrier = trace::max_sites;
constexpr uint32_t ended = at_barrier + 1;

PERFCAST_VECTORISED bool at_one_site(const Record* row, size_t width) {
  Record differences = 0;
  for (size_t lane = 0; lane < width; ++lane) differences |= row[lane] ^ row[0];
  return (differences & trace::max_sites) == 0;
}

struct Extent {
  uint32_t fewest;
  uint32_t most;
  bool finished;
};

// Adds a chunk's counts to those of the records that were waiting.
PERFCAST_VECTORISED Extent add_counts(const uint32_t* flagged, uint32_t* __restrict counts,
                                      uint32_t width) {
  uint32_t fewest = UINT32_MAX;
  uint32_t most = 0;
  uint32_t all = Chunk::finished;
  for (uint32_t lane = 0; lane < width; ++lane) {
    const uint32_t count = counts[lane] += flagged[lane] & ~Chunk::finished;
    fewest = count < fewest ? count : fewest;
    most = count > most ? count : most;
    all &= flagged[lane];
  }
  return {fewest, most, all != 0};
}

PERFCAST_VECTORISED uint32_t lowest(const uint32_t* ranks, uint32_t width) {
  uint32_t least = UINT32_MAX;
  for (uint32_t lane = 0; lane < width; ++lane) least = ranks[lane] < least ? ranks[lane] : least;
  return least;
}

}  // namespace

bool is_uniform(std::span<const Record> row) { return at_one_site(row.data(), row.size()); }

uint32_t RowSink::take_uniform(std::span<const Record> top, size_t pitch, uint32_t rows) {
  for (uint32_t i = 0; i < rows; ++i) {
    const std::span row(top.data() + i * pitch, top.size());
    if (!is_uniform(row)) return i;
    take({row, row[0]});
  }
  return rows;
}

void Lockstep::feed(const Chunk& chunk, std::span<const trace::Site> sites, RowSink& sink) {
  thread_local std::vector<uint32_t> counts;
  counts.assign(waiting_.begin(), waiting_.end());
  counts.resize(width_);
  Matrix matrix{chunk.records + first_lane_, chunk.pitch, counts,
                chunk.counts.subspan(first_lane_, width_)};
  const Extent extent = add_counts(matrix.flags.data(), counts.data(), width_);
  if (!waiting_.empty()) {
    backlog_.resize(size_t{extent.most} * width_);
    for (uint32_t lane = 0; lane < width_; ++lane) {
      for (size_t i = waiting_[lane]; i < counts[lane]; ++i) {
        backlog_[i * width_ + lane] = matrix.records[(i - waiting_[lane]) * chunk.pitch + lane];
      }
    }
    matrix.records = backlog_.data();
    matrix.pitch = width_;
    waiting_.clear();
  }
  const uint32_t uniform = sink.take_uniform({matrix.records, width_}, matrix.pitch, extent.fewest);
  if (uniform < extent.most) merge_divergent(matrix, uniform, sites, sink);
  finished_ = extent.finished;
}

void Lockstep::merge_divergent(const Matrix& matrix, uint32_t start,
                               std::span<const trace::Site> sites, RowSink& sink) {
  thread_local std::vector<uint32_t> positions;
  thread_local std::vector<uint32_t> ranks;
  thread_local std::vector<Record> row;
  positions.assign(width_, start);
  ranks.resize(width_);
  row.resize(width_);
  const auto record_at = [&](uint32_t lane, size_t i) {
    return matrix.records[i * matrix.pitch + lane];
  };
  // Nothing can go on while a lane that has not ended has no record: it might be due first.
  bool known = true;
  const auto rank_of = [&](uint32_t lane) {
    if (positions[lane] == matrix.counts[lane]) {
      known &= (matrix.flags[lane] & Chunk::finished) != 0;
      return ended;
    }
    const uint32_t site = trace::site_of(record_at(lane, positions[lane]));
    return sites[site].op == trace::Op::barrier ? at_barrier : site;
  };
  for (uint32_t lane = 0; lane < width_; ++lane) ranks[lane] = rank_of(lane);
  for (uint32_t due = lowest(ranks.data(), width_); known && due != ended;
       due = lowest(ranks.data(), width_)) {
    const uint32_t first = std::ranges::find(ranks, due) - ranks.begin();
    const Record leader = record_at(first, positions[first]);
    for (uint32_t lane = 0; lane < width_; ++lane) {
      row[lane] = leader + 1;
      if (ranks[lane] != due) continue;
      row[lane] = record_at(lane, positions[lane]++);
      ranks[lane] = rank_of(lane);
    }
    sink.take({row, leader});
  }

  // What is left moves to the top, so lanes that have come together again are in the same row.
  uint32_t most = 0;
  for (uint32_t lane = 0; lane < width_; ++lane)
    most = std::max(most, matrix.counts[lane] -= positions[lane]);
  if (most == 0) return;
  waiting_.assign(matrix.counts.begin(), matrix.counts.end());
  if (matrix.records != backlog_.data()) backlog_.resize(size_t{most} * width_);
  for (uint32_t lane = 0; lane < width_; ++lane) {
    for (size_t i = 0; i < waiting_[lane]; ++i)
      backlog_[i * width_ + lane] = record_at(lane, positions[lane] + i);
  }
}

}  // namespace perfcast::sched
