// How the modes of `perfcast cc` probe the user's compiler and give it rewritten copies to build.
#pragma once

#include "base/process.h"
#include "base/words.h"
#include "rewriter/command_line.h"

namespace perfcast::rewriter {

using namespace base::words;

// Throws base::UsageError if the output is one of the inputs. gcc refuses to write over a source,
// but Clang and some linkers do it.
void check_output(const CommandLine& command);

// What the compiler prints for --version.
std::string version_of(const CommandLine& command);
// Whether that version can load our pass plugins.
bool is_llvm_19(const std::string& version);
// Throws base::UsageError if `is_19` is false.
void require_llvm_19(bool is_19, const CommandLine& command, const char* mode);

struct Compiler {
  bool is_clang = false;
  Words search_flags;  // they let Clang find this compiler's headers, such as mpicc's mpi.h
};
Compiler probe_compiler(const Words& compiler, const std::string& language,
                        const base::Path& scratch);

// Checks the syntax of the original sources. That produces the user's own warnings and dependency
// files, so the copies can be compiled with warnings off.
base::ExitStatus check_originals(const CommandLine& command, const Compiler& compiler);

struct SourceCopy {
  Compilation original;
  base::Path path;  // the caller writes this file
};
// Chooses a path for a copy of `source` and points `source` at it. Adds to `flags` the options
// that make __FILE__ and the debug information name the original.
SourceCopy place_copy(const CommandLine& command, Argument& source, const Compiler& compiler,
                      const base::Path& scratch, Words& flags);

// The path of a file in perfcast's lib/. Throws base::Error if it is missing.
base::Path library_path(const std::string& file);
// What a link step needs in order to use lib/libNAME.so or .a; nothing for another step.
Words link_flags(const CommandLine& command, const std::string& name);

}  // namespace perfcast::rewriter
