// Tags each call of MPI with its line, and turns `#pragma perfcast iterations N` into a string that
// the link step finds.
//
//   MPI_Send(...)   ->   (perfcast_mpi_tag = "send halo.c:40", MPI_Send(...))
#pragma once

#include <optional>

#include "rewriter/command_line.h"

namespace perfcast::rewriter {

// None if the file has neither. `other_compiler` is the one that will build it, unless that is
// Clang. Throws base::UsageError for a wrong hint, and base::Error if Clang cannot parse the file.
std::optional<std::string> rewrite_for_mpi(const Compilation& compilation,
                                           const std::vector<std::string>& other_compiler);

}  // namespace perfcast::rewriter
