// Finds the loop nests of one file, and describes them as integer sets and maps.
#pragma once

#include "rewriter/command_line.h"
#include "tune/extract/nest.h"
#include "tune/result.h"

namespace perfcast::tune {

// Extracts each maximal sequence of affine statements with a loop in `functions`, or if there are
// none, the `#pragma scop` regions. Throws base::Error if a function or the pragmas are missing.
std::vector<Nest> extract_nests(const rewriter::Compilation& compilation,
                                const std::vector<std::string>& functions,
                                std::vector<RefusedNest>& refused);

}  // namespace perfcast::tune
