// A compiler's command line, as gcc and clang read it. Response files are expanded.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace perfcast::rewriter {

// How to parse one source file.
struct Compilation {
  std::string file;
  std::string language;            // as after -x: "c" or "c++"
  std::vector<std::string> flags;  // those that our Clang takes
  base::Path directory;            // to which the paths are relative
  bool preprocessed = false;
  std::vector<std::string> compiler;        // that will build it; empty if that is not known
  std::vector<std::string> compiler_flags;  // all of them, but for files and dependencies
  bool by_clang = false;                    // that compiler is some version of Clang
};

struct Argument {
  enum class Kind : uint8_t {
    other,
    source,  // C or C++
    input,   // any other file
    output,
    dependencies,  // -MD and its kin
    parsing        // it may change what the source means
  };
  Kind kind = Kind::other;
  std::vector<std::string> words;
  std::string language;         // of a source or an input, as after -x; empty for the linker's
  std::string forced_language;  // by the last -x before it
  bool preprocessed = false;    // a source in a .i or .ii file
};

struct CommandLine {
  std::vector<std::string> compiler;  // after any launcher, such as ccache
  std::vector<Argument> arguments;
  std::vector<std::string> given;  // as it was typed, with the names of response files
  bool makes_code = false;  // it has inputs, and goes further than preprocessing or checking them
  bool links = false;
  bool links_statically = false;

  // Without those of these kinds.
  std::vector<std::string> argv(const std::vector<Argument::Kind>& without = {}) const;
  std::string output() const;  // empty without -o
  Compilation compilation(const Argument& source) const;
};

// Throws base::Error if a response file cannot be read.
CommandLine read_command_line(const std::vector<std::string>& argv);

// As Clang's tools find them: `flags` if there are any, else the compile_commands.json in `build`
// or, without that, above the file. `compiler` is the name that stands there.
Compilation find_compilation(const std::string& file, const std::string& build,
                             const std::vector<std::string>& flags);

}  // namespace perfcast::rewriter
