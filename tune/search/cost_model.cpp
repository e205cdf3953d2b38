#include "tune/search/cost_model.h"

#include <algorithm>
#include <cmath>

namespace perfcast::tune {
namespace {

using Role = Loop::Role;
using Reals = std::vector<double>;

constexpr double lanes = 4;
constexpr double registers = 16;
constexpr double latency = 4;
constexpr double loop_start = 12;
constexpr double fork_and_join = 4000;
constexpr double line_elements = 8;
struct Cache {
  double lines;  // usable capacity
  double miss;   // cycles for each line
};
constexpr std::array<Cache, 3> caches{{{400, 2}, {5000, 4}, {200'000, 10}}};

// One of a statement's independent rows.
struct Axis {
  Vector counters;
  Reals direction;  // how the counters move when only this row grows
  double extent = 1;
  double jam = 1;
};

// A loop that runs more than once.
struct Level {
  const Loop* loop;
  size_t axis;
  double trips;
};

// Inverts the matrix of the rows, by Gauss-Jordan elimination.
void find_directions(std::vector<Axis>& axes) {
  const size_t n = axes.size();
  std::vector<Reals> matrix;
  for (size_t i = 0; i < n; ++i) {
    matrix.emplace_back(axes[i].counters.begin(), axes[i].counters.end()).resize(2 * n);
    matrix[i][n + i] = 1;
  }
  for (size_t i = 0; i < n; ++i) {
    std::swap(matrix[i], *std::ranges::max_element(matrix.begin() + i, matrix.end(), {},
                                                   [&](auto& row) { return std::abs(row[i]); }));
    for (size_t j = 0; j < n; ++j) {
      const double factor = j == i ? 1 - 1 / matrix[i][i] : matrix[j][i] / matrix[i][i];
      for (size_t k = 0; k < 2 * n; ++k) matrix[j][k] -= factor * matrix[i][k];
    }
  }
  for (size_t i = 0; i < n; ++i) {
    for (size_t k = 0; k < n; ++k) axes[i].direction.push_back(matrix[k][n + i]);
  }
}

class StatementCost {
 public:
  StatementCost(const ScheduleSpace& space, unsigned statement,
                const std::vector<const LoopPlan*>& path)
      : work_(space.work[statement]), path_(path) {
    RowSpan spanned(space);
    for (const LoopPlan* node : path) {
      const Loop& loop = *node->loop;
      if ((loop.role == Role::point || loop.role == Role::strip) &&
          spanned.add(loop.row, {&statement, 1})) {
        axes_.push_back({.counters = space.counters_of(loop.row, statement),
                         .jam = static_cast<double>(loop.step)});
        rows_.push_back(&loop.row);
      }
    }
    find_directions(axes_);
    for (Axis& axis : axes_) {
      axis.extent = 1e18;
      for (size_t k = 0; k < axes_.size(); ++k) {
        const double pace = std::abs(axis.direction[k]);
        if (pace > 1e-9) axis.extent = std::min(axis.extent, work_.extents[k] / pace);
        has_gaps_ |= std::abs(pace - std::round(pace)) > 1e-9;
      }
    }
    for (const StatementWork::Access& access : work_.accesses) add(access);
    find_levels();
  }

  double cycles(unsigned threads) const {
    const double each =
        (std::max(core(), memory()) + 0.3 * std::min(core(), memory())) * (has_gaps_ ? 2 : 1);
    double total = work_.instances * each;
    double starts = 1;
    for (size_t i = 0; i < levels_.size(); ++i) {
      if (levels_[i].loop->parallel) {
        const double trips = levels_[i].trips;
        const bool wave = i > 0 && levels_[i - 1].loop->role == Role::wavefront;
        const double width = wave ? std::min(trips, levels_[i - 1].trips) : trips;
        total = total * std::min(1.0, 1.0 / threads + 0.5 / width) + starts * fork_and_join;
      }
      starts *= levels_[i].trips;
    }
    return total;
  }

 private:
  // Accesses that differ only by constants.
  struct Stream {
    size_t variable;
    std::vector<Reals> strides;  // of each subscript, by axis
    double reads = 0;
    bool writes = false;

    bool moves(size_t axis) const {
      return std::ranges::any_of(strides, [&](auto& one) { return std::abs(one[axis]) > 1e-9; });
    }
    bool is_dense(size_t axis) const {
      return std::ranges::all_of(strides, [&](const Reals& one) {
        return std::abs(one[axis]) < 1e-9 ||
               (&one == &strides.back() && std::abs(one[axis] - 1) < 1e-9);
      });
    }
  };

  void add(const StatementWork::Access& access) {
    Stream stream{access.variable};
    for (const Vector& subscript : access.strides) {
      Reals& strides = stream.strides.emplace_back();
      for (const Axis& axis : axes_) {
        double stride = 0;
        for (size_t k = 0; k < axes_.size(); ++k) stride += subscript[k] * axis.direction[k];
        strides.push_back(stride);
      }
    }
    auto same = std::ranges::find_if(streams_, [&](const Stream& other) {
      return other.variable == stream.variable && other.strides == stream.strides;
    });
    if (same == streams_.end()) same = streams_.insert(same, stream);
    same->reads += 1;
    same->writes |= access.writes;
  }

  void find_levels() {
    Reals left;
    for (const Axis& axis : axes_) left.push_back(axis.extent);
    for (const LoopPlan* node : path_) {
      const Loop& loop = *node->loop;
      const bool wave = loop.role == Role::wavefront;
      const size_t axis =
          std::ranges::find_if(
              rows_, [&](const Vector* row) { return *row == (wave ? loop.second : loop.row); }) -
          rows_.begin();
      if (axis == axes_.size()) continue;
      const double step = loop.role == Role::jam ? 1 : wave ? loop.second_step : loop.step;
      levels_.push_back({&loop, axis, std::max(1.0, left[axis] / step)});
      left[axis] = std::min(left[axis], step);
      if (loop.role == Role::point) innermost_ = levels_.size() - 1;
    }
  }

  // Cycles for one instance whose data is in L1.
  double core() const {
    if (!innermost_) return work_.operations + static_cast<double>(streams_.size());
    const Level& inner = levels_[*innermost_];
    const auto is_dense = [&](size_t axis) {
      return std::ranges::all_of(streams_, [&](const Stream& one) { return one.is_dense(axis); });
    };
    // Compilers vectorise an independent innermost loop, or else copies with adjacent stores.
    std::optional<size_t> vector;
    if (inner.loop->independent && is_dense(inner.axis)) vector = inner.axis;
    for (size_t axis = 0; axis < axes_.size() && !inner.loop->independent; ++axis) {
      if (std::fmod(axes_[axis].jam, lanes) == 0 && std::ranges::all_of(streams_, [&](auto& one) {
            return !one.writes || (one.moves(axis) && one.is_dense(axis) && !one.moves(inner.axis));
          }))
        vector = axis;
    }
    if (work_.calls) vector.reset();
    const double width = vector ? lanes : 1;
    double copies = 1;
    for (const Axis& axis : axes_) copies *= axis.jam;
    double transfers = 0;  // in one iteration of the innermost loop
    double held = 0;
    double chains = copies;
    for (const Stream& stream : streams_) {
      double count = 1;
      for (size_t axis = 0; axis < axes_.size(); ++axis)
        count *= stream.moves(axis) ? axes_[axis].jam : 1;
      if (stream.writes) chains = std::min(chains, count);
      if (vector && stream.moves(*vector)) count *= stream.is_dense(*vector) ? 1 / lanes : 1.5;
      if (stream.moves(inner.axis)) {
        transfers += count * (stream.reads + (stream.writes ? 1.5 : 0));
      } else {
        held += count;
        transfers += 2 * count / inner.trips;
      }
    }
    transfers += std::max(0.0, held + 3 - registers) / (vector == inner.axis ? lanes : 0.5);
    const double arithmetic = copies * (work_.operations + (work_.calls ? 20 : 0)) / width / 3;
    const double waiting = inner.loop->independent
                               ? 0
                               : latency * std::max(1.0, work_.operations / 2.0) * copies / chains;
    double iteration =
        std::max({arithmetic, transfers / 2, waiting}) + 0.15 * transfers + 0.5 / width;
    iteration += loop_start * (vector == inner.axis ? 3 : 1) / inner.trips;
    // Partial strips run one instance at a time.
    double ragged = 0;
    for (const Axis& axis : axes_) ragged += 0.5 * (axis.jam - 1) / axis.extent;
    return iteration / copies + ragged * (2 + work_.operations);
  }

  // The cache lines that a box of iterations touches, plus `gap` for each contiguous run of them.
  double lines(const Reals& box, double gap) const {
    double total = 0;
    for (const Stream& stream : streams_) {
      double runs = 1;
      double run = 1;
      for (const Reals& subscript : stream.strides) {
        runs *= run;
        run = 1;
        for (size_t axis = 0; axis < box.size(); ++axis)
          run += std::abs(subscript[axis]) * (box[axis] - 1);
      }
      double points = 1;
      for (size_t axis = 0; axis < box.size(); ++axis) points *= stream.moves(axis) ? box[axis] : 1;
      total += std::min(points * (1 + gap), runs * (std::ceil(run / line_elements) + gap));
    }
    return total;
  }

  // Miss cycles for one instance. A loop reuses its data if one iteration fits in the cache.
  double memory() const {
    double total = 0;
    for (const Cache& cache : caches) {
      Reals box(axes_.size(), 1);
      double instances = 1;
      for (auto level = levels_.rbegin(); level != levels_.rend() && lines(box, 0.5) <= cache.lines;
           ++level) {
        box[level->axis] *= level->trips;
        instances *= level->trips;
      }
      total += cache.miss * lines(box, 2) / instances;
    }
    return total;
  }

  const StatementWork& work_;
  const std::vector<const LoopPlan*>& path_;
  std::vector<Axis> axes_;
  std::vector<const Vector*> rows_;  // of each axis
  std::vector<Stream> streams_;
  std::vector<Level> levels_;
  std::optional<size_t> innermost_;
  bool has_gaps_ = false;  // some values of the rows have no instance
};

double cost(const LoopPlan& plan, const ScheduleSpace& space, unsigned threads,
            std::vector<const LoopPlan*>& path) {
  if (plan.children.empty()) {
    const unsigned statement = plan.statements[0];
    const double cycles = StatementCost(space, statement, path).cycles(threads);
    // A statement that runs in few of an innermost loop's iterations puts conditions into it.
    const bool mixed =
        !path.empty() && std::ranges::any_of(path.back()->statements, [&](unsigned s) {
          return space.depth(s) != space.depth(statement);
        });
    return mixed ? 1.2 * cycles : cycles;
  }
  if (plan.loop) path.push_back(&plan);
  double total = 0;
  for (const LoopPlan& child : plan.children) total += cost(child, space, threads, path);
  if (plan.loop) path.pop_back();
  return total;
}

}  // namespace

double estimate(const LoopPlan& plan, const ScheduleSpace& space, unsigned threads) {
  std::vector<const LoopPlan*> path;
  return 1 + cost(plan, space, threads, path);
}

}  // namespace perfcast::tune
