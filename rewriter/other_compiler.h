// What the compiler that will build a file makes of it. We parse with our own Clang, whose macros
// and search for headers may differ, so that compiler's preprocessor has the last word on every
// edit.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "rewriter/command_line.h"

namespace perfcast::rewriter {

// A file's name without its folder, and a line.
using FileLine = std::pair<std::string, unsigned>;

struct OtherCompiler {
  Compilation compilation;
  std::string tokens;       // of the preprocessed file, with nothing between them
  std::set<FileLine> code;  // the lines that it kept, if they could hold an access
  std::map<std::string, std::string> spellings;  // of files, as in __FILE__, by their normal form

  // The same for a text that stands in for the file. Empty if the compiler refuses it.
  std::optional<std::string> tokens_of(const std::string& text) const;
};

// Asks `compiler` or, if that is empty, the compilation's own. Empty if it cannot preprocess the
// file.
std::optional<OtherCompiler> ask_compiler(const std::vector<std::string>& compiler,
                                          const Compilation& compilation);

// Adds what Clang needs in order to read the file as a compiler that is not Clang does, such as the
// macros that the flags define there. False if that compiler refuses the flags.
bool imitate_compiler(Compilation& compilation);

// A header's name as it opens from any folder.
std::string anchored(const base::Path& header, const base::Path& directory);
// With these, __FILE__, __BASE_FILE__ and debug information are the same for a copy of the file,
// and for anchored headers.
std::vector<std::string> stand_in_flags(const base::Path& copy, const Compilation& original);

}  // namespace perfcast::rewriter
