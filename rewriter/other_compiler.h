// What a compiler that is not Clang makes of a file's conditionals. Where the two differ, a macro
// must not be replaced by Clang's expansion, and code that Clang skipped is not traced.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "rewriter/command_line.h"

namespace perfcast::rewriter {

// A file's name without its folder, and a line.
using FileLine = std::pair<std::string, unsigned>;

struct OtherCompiler {
  std::map<std::string, std::set<FileLine>> definitions;  // by macro
  std::set<FileLine> code;  // the lines that it kept, if they could hold an access
};

// Outside system headers. Empty if the compiler cannot preprocess the file.
std::optional<OtherCompiler> ask_compiler(const std::vector<std::string>& compiler,
                                          const Compilation& compilation);

}  // namespace perfcast::rewriter
