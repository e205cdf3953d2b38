// What follows from a schedule, for every form of the roofline report. docs/roofline.md defines
// the figures. Times are cycles.
#pragma once

#include "cpuside/roofline/report/report.h"

namespace perfcast::report {

// A set of cycles.
struct NamedCycles {
  std::string name;
  roofline::Activity activity = 0;
  uint64_t cycles = 0;
};

// Each of some sets of cycles against each of some others.
struct CyclePairs {
  struct Pair {
    uint64_t span = 0;  // of their union
    double overlap = 0;
  };
  const char* key;
  const char* title;
  std::vector<NamedCycles> rows;
  std::vector<NamedCycles> columns;
  std::vector<std::vector<Pair>> pairs;
};

struct UnitMetrics {
  machines::Unit unit;
  std::string name;
  roofline::UnitUse use;
  uint64_t minimum = 0;  // at its peak rate. From here on, each is at least the one before.
  uint64_t issue_span = 0;
  uint64_t span = 0;
  uint64_t stall_span = 0;
  bool limited = false;  // whether it has a peak rate

  uint64_t issue_effects() const { return issue_span - minimum; }
  uint64_t latency_effects() const { return span - issue_span; }
  uint64_t stall_effects() const { return stall_span - span; }
};

struct BufferMetrics {
  std::string name;
  uint32_t size = 0;
  uint64_t stalls = 0;
  double mean_occupancy = 0;
};

struct LineMetrics {
  const trace::DagLine* place;
  roofline::LineUse use;
};

// A line of the plot, which the run's performance cannot exceed.
struct RooflineBound {
  std::string name;
  bool roof = false;       // the machine's peak; else a bound that this run's schedule sets
  bool slanted = false;    // it grows with the intensity, as it is of memory
  double performance = 0;  // at the run's own intensity
};

struct RooflineMetrics {
  explicit RooflineMetrics(const RooflineReport& report, const RooflineRun& run);

  // Flops a cycle, if the run took only so long; none for 0.
  std::optional<double> bound(uint64_t span) const;
  double speed_up(const roofline::Sensitivity& sensitivity) const;

  uint64_t flops = 0;
  uint64_t cycles = 0;
  uint64_t bytes = 0;  // over all channels
  double performance = 0;
  double intensity = 0;  // as if one byte were moved, if none was
  std::optional<double> seconds;
  std::vector<UnitMetrics> units;  // all of them
  std::vector<BufferMetrics> buffers;
  std::vector<NamedCycles> groups;  // computation, memory, other work, stalls
  // These leave out empty sets.
  CyclePairs unit_pairs;
  CyclePairs issue_stall_pairs;
  CyclePairs span_stall_pairs;
  CyclePairs stall_pairs;
  CyclePairs group_pairs;
  std::vector<LineMetrics> lines;     // those that ran, the most cycles first
  std::vector<RooflineBound> bounds;  // the tightest first

  std::array<const CyclePairs*, 5> all_pairs() const {
    return {&unit_pairs, &issue_stall_pairs, &span_stall_pairs, &stall_pairs, &group_pairs};
  }
};

}  // namespace perfcast::report
