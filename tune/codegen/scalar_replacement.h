// Keeps array elements in local variables across an innermost loop, or across its unrolled copies.
// A compiler cannot, because it does not know that the arrays do not alias.
//
//   for k: c[i][j] += a[i][k] * b[k][j]     ->     t = c[i][j]; for k: t += ...; c[i][j] = t
#pragma once

#include "tune/codegen/c_writer.h"

namespace perfcast::tune {

struct InnerLoop {
  std::vector<Instance> body;
  std::string counter;
  isl::union_map outer_iterations;  // instance -> iteration of the enclosing loops
  bool in_threads = false;
};

struct Promoted {
  std::vector<std::string> before;
  std::vector<std::string> body;
  std::vector<std::string> after;
  bool needs_iteration = false;  // if the loop is empty, `before` may read out of bounds
};

Promoted promote(const InnerLoop& loop, CWriter& writer);

}  // namespace perfcast::tune
