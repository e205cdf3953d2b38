// Keeps array elements in local variables across an innermost loop, or across its jammed copies.
// A compiler cannot, because it does not know that the arrays are apart.
//
//   for k: c[i][j] += a[i][k] * b[k][j]     ->     t = c[i][j]; for k: t += ...; c[i][j] = t
#pragma once

#include "tune/codegen/c_writer.h"

namespace perfcast::loop {

struct InnerLoop {
  std::vector<Instance> body;
  std::string counter;
  isl::union_map start;  // each instance -> the iteration of the loops around this one
  bool in_threads = false;
};

struct Promoted {
  std::vector<std::string> before;
  std::vector<std::string> body;
  std::vector<std::string> after;
  bool needs_iteration = false;  // or `before` may read outside an array
};

Promoted promote(const InnerLoop& loop, CWriter& writer);

}  // namespace perfcast::loop
