// Makes the serial prediction program from the IR that the objects of a linked program carry.
#pragma once

#include <map>
#include <vector>

#include "mpi/compile/link_inputs.h"

namespace perfcast::mpi {

// By "file:line" of a loop, the iteration in which its convergence test passes.
using Hints = std::map<std::string, uint64_t>;

// Writes bitcode that mpi/runtime completes, and gives warnings. None, if the program
// calls nothing of MPI. Throws base::Error.
std::optional<std::vector<std::string>> build_prediction(const LinkInputs& inputs, Hints hints,
                                                         const base::Path& bitcode);

}  // namespace perfcast::mpi
