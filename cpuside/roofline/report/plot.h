// What the extended roofline plot draws, in a file and in the page. Both axes are logarithmic:
// x is flops a byte, and y flops a cycle.
#pragma once

#include "cpuside/roofline/report/metrics.h"

namespace perfcast::roofline {

struct Picture {
  struct Line {
    std::string name;  // of all the bounds that coincide in it
    bool roof = false;
    double performance = 0;
    size_t colour = 0;  // below 6; distinct among roofs, and among the rest
    std::array<std::array<double, 2>, 2> ends{};  // x and y
  };
  std::array<double, 2> x{};
  std::array<double, 2> y{};
  std::vector<Line> lines;  // the highest first. Only the bounds near the run are among them.
  std::string caption;
};

// None if the run has no flops.
std::optional<Picture> picture_of(const Metrics& metrics);

}  // namespace perfcast::roofline
