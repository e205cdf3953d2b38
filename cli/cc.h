// The modes of `perfcast cc`. Each runs the user's compiler, and tells how that ended.
#pragma once

#include "base/process.h"
#include "mpi/prune/build.h"
#include "rewriter/command_line.h"

namespace perfcast::cli {

struct CompileOptions {
  std::vector<std::string> functions;
  mpi::Hints hints;
};

// From the values of --iterations. Throws base::UsageError.
mpi::Hints hints_of(const std::vector<std::string>& options);

base::ExitStatus compile_for_cache(const rewriter::CommandLine& command,
                                   const CompileOptions& options);
base::ExitStatus compile_for_roofline(const rewriter::CommandLine& command,
                                      const CompileOptions& options);
base::ExitStatus compile_for_mpi_time(const rewriter::CommandLine& command,
                                      const CompileOptions& options);
base::ExitStatus compile_for_mpi_predict(const rewriter::CommandLine& command,
                                         const CompileOptions& options);

// Of a file in perfcast's lib/. Throws base::Error if it is missing.
base::Path library_path(const std::string& file);
// What a link step needs in order to use lib/libNAME.so or .a; nothing for another step.
std::vector<std::string> link_flags(const rewriter::CommandLine& command, const std::string& name);

}  // namespace perfcast::cli
