// What the modes of `perfcast cc` ask of the user's compiler, and how they hand it rewritten
// copies.
#pragma once

#include "base/process.h"
#include "base/words.h"
#include "rewriter/command_line.h"

namespace perfcast::cli {

using namespace base::words;

std::string version_of(const rewriter::CommandLine& command);
// Whether that version can load our pass plugins.
bool makes_our_ir(const std::string& version);
// Throws base::UsageError unless it `does`.
void require_our_ir(bool does, const rewriter::CommandLine& command, const char* mode);

struct Compiler {
  bool is_clang = false;
  Words search_flags;  // for the headers that only it would find, as mpicc does mpi.h
};
Compiler ask(const Words& compiler, const std::string& language, const base::Path& scratch);

// Gives the user's own warnings and dependency files, so that the copies can be compiled in
// silence.
base::ExitStatus check_originals(const rewriter::CommandLine& command, const Compiler& compiler);

struct Copy {
  rewriter::Compilation original;
  base::Path path;  // still to be written
};
// Points `source` at a place for its copy, and adds to `flags` what makes that stand for the
// original.
Copy place_copy(const rewriter::CommandLine& command, rewriter::Argument& source,
                const Compiler& compiler, const base::Path& scratch, Words& flags);

}  // namespace perfcast::cli
