// Runs the preprocessor of the compiler that will build a file. We parse with our own Clang, whose
// macros and header search may differ, so every edit is checked against that compiler.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "rewriter/command_line.h"

namespace perfcast::rewriter {

// A file's name without its folder, and a line.
using FileLine = std::pair<std::string, unsigned>;

struct PreprocessedFile {
  Compilation compilation;
  std::string tokens;       // with all white space removed
  std::set<FileLine> code;  // the surviving lines that could hold an access or a call
  std::map<std::string, std::string> spellings;  // from a normalised path to its __FILE__

  // `tokens` for a copy of the file with this text. Empty if the compiler refuses it.
  std::optional<std::string> tokens_of_copy(const std::string& text) const;
};

// Empty if the compilation's compiler cannot preprocess the file.
std::optional<PreprocessedFile> preprocess_file(const Compilation& compilation);

// Adds the flags that make Clang read the file as the compilation's compiler does, such as the
// macros that its options define. Returns false if that compiler refuses the options.
bool imitate_compiler(Compilation& compilation);

// An absolute path for the header, in a form that `prefix_map_flags` maps back.
std::string absolute_header(const base::Path& header, const base::Path& directory);
// These make __FILE__, __BASE_FILE__ and debug information name the original and its headers.
std::vector<std::string> prefix_map_flags(const base::Path& copy, const Compilation& original);

}  // namespace perfcast::rewriter
