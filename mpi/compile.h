// `cc --for mpi-time` and `cc --for mpi-predict`. Both compile alike, so that their instruction
// counts agree. The functions throw base::Error.
#pragma once

#include "base/process.h"
#include "rewriter/command_line.h"

namespace perfcast::mpi {

// Maps a loop's "file:line" to the iteration in which its convergence test passes.
using IterationHints = std::map<std::string, uint64_t>;
// Parses the values of --iterations, each FILE:LINE=N.
IterationHints parse_iterations(const std::vector<std::string>& options);

base::ExitStatus compile_for_profile(const rewriter::CommandLine& command);
// Links twice: first as a real MPI program, which gathers its objects' IR, and then from that IR.
base::ExitStatus compile_for_prediction(const rewriter::CommandLine& given,
                                        const IterationHints& hints);

}  // namespace perfcast::mpi
