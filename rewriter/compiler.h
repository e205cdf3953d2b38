// What the modes of `perfcast cc` probe_compiler of the user's compiler, and how they hand it rewritten
// copies.
#pragma once

#include "base/process.h"
#include "base/words.h"
#include "rewriter/command_line.h"

namespace perfcast::rewriter {

using namespace base::words;

std::string version_of(const CommandLine& command);
// Whether that version can load our pass plugins.
bool is_llvm_19(const std::string& version);
// Throws base::UsageError unless it `does`.
void require_llvm_19(bool does, const CommandLine& command, const char* mode);

struct Compiler {
  bool is_clang = false;
  Words search_flags;  // for the headers that only it would find, as mpicc does mpi.h
};
Compiler probe_compiler(const Words& compiler, const std::string& language, const base::Path& scratch);

// Gives the user's own warnings and dependency files, so that the copies can be compiled in
// silence.
base::ExitStatus check_originals(const CommandLine& command, const Compiler& compiler);

struct SourceCopy {
  Compilation original;
  base::Path path;  // still to be written
};
// Points `source` at a place for its copy, and adds to `flags` what makes that stand for the
// original.
SourceCopy place_copy(const CommandLine& command, Argument& source,
                const Compiler& compiler, const base::Path& scratch, Words& flags);

// The path of a file in perfcast's lib/. Throws base::Error if it is missing.
base::Path library_path(const std::string& file);
// What a link step needs in order to use lib/libNAME.so or .a; nothing for another step.
Words link_flags(const CommandLine& command, const std::string& name);

}  // namespace perfcast::rewriter
