// Makes the serial prediction program from the IR that the objects of a linked program carry.
#pragma once

#include <map>
#include <vector>

#include "base/files.h"

namespace perfcast::mpi {

// By "file:line" of a loop, the iteration in which its convergence test passes.
using Hints = std::map<std::string, uint64_t>;

bool carries_ir(const base::Path& object);

// Writes bitcode that instrument/mpi/ranks completes, and gives warnings. With `foreign`, objects
// without IR may call any of its functions. Throws base::Error.
std::vector<std::string> build_prediction(const base::Path& program, Hints hints, bool foreign,
                                          const base::Path& bitcode);

}  // namespace perfcast::mpi
