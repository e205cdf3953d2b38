// Finds the loop nests of one file, and describes them as integer sets and maps.
#pragma once

#include "rewriter/command_line.h"
#include "tune/extract/nest.h"

namespace perfcast::rewriter {

struct RefusedNest {
  unsigned line = 0;
  std::string reason;
};

struct Nests {
  std::vector<trace::Nest> nests;
  std::vector<RefusedNest> refused;
};

// Without `functions`, the regions from `#pragma scop` to `#pragma endscop`. With them, each
// longest run of affine statements that has a loop. Throws base::Error if there is nothing to look
// at.
Nests extract_nests(const Compilation& compilation, const std::vector<std::string>& functions);

}  // namespace perfcast::rewriter
