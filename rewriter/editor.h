// Edits a source file in place, keeping its lines' numbers, and writes it out with the project's
// own headers inlined. System headers are left alone.
//
// Text goes around a macro's invocation or into its argument where that means the same. Otherwise
// that one invocation is replaced by its expansion.
#pragma once

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "rewriter/other_compiler.h"

namespace perfcast::rewriter {

// `#pragma perfcast WORDS`
struct Pragma {
  clang::SourceRange range;
  std::string words;
};

class Editor {
 public:
  // Must be made before the preprocessor runs.
  explicit Editor(clang::Preprocessor& preprocessor);

  // Why text cannot be put around these tokens; empty if it can.
  std::string obstacle(clang::SourceRange tokens) const;
  // Where several meet, the one of least depth is outermost.
  void wrap(clang::SourceRange tokens, std::string before, std::string after, int depth);
  // `tokens` are not from a macro, and `text` is one line.
  void replace(clang::SourceRange tokens, const std::string& text);
  std::string render();

  // The place in the file before a token, unless it is inside a macro's expansion.
  clang::SourceLocation place_before(clang::SourceLocation token) const;
  // "#line N "file"", on a line of its own, after which the text goes on at `place`.
  std::string resume_at(clang::SourceLocation place) const;

  const std::vector<Pragma>& pragmas() const { return pragmas_; }
  // `#pragma scop` and `#pragma endscop` in the main file, each with that word.
  const std::vector<Pragma>& scop_pragmas() const { return scop_pragmas_; }
  // Comes before any edit. Afterwards the rendered text means to that compiler what the file does:
  // a macro that it expands otherwise is never expanded, and headers are inlined only if that
  // changes nothing. Gives where Clang skipped code that it takes. Throws base::Error if no copy
  // will do.
  std::vector<clang::SourceLocation> compare_with(const OtherCompiler& other);

 private:
  class Listener;

  struct Include {
    unsigned end = 0;
    clang::FileID file;  // none if it had been included before
  };
  // A macro's invocation in a file, outside any other.
  struct Invocation {
    clang::SourceLocation last;
    std::vector<clang::Token> tokens;
  };
  struct Wrap {
    clang::SourceRange tokens;
    std::string before;
    std::string after;
    int depth;
  };
  struct Insertions {
    std::multimap<int, std::string> before;
    std::multimap<int, std::string, std::greater<>> after;
  };
  struct Replacement {
    unsigned end = 0;
    std::string text;
  };
  using Place = std::pair<clang::FileID, unsigned>;

  void note_token(const clang::Token& token);
  FileLine file_line(clang::SourceLocation place) const;
  bool is_editable(clang::SourceLocation place) const;
  clang::CharSourceRange in_file(clang::SourceRange tokens) const;
  bool is_in_argument(clang::SourceRange tokens) const;
  // How often the text of this token of a macro's argument appears in the expansion.
  size_t copies_of(clang::SourceLocation token) const;
  bool has(const std::set<clang::SourceLocation>& marks, clang::SourceLocation token) const;
  static bool has_within(const std::set<clang::SourceLocation>& marks, clang::SourceLocation first,
                         clang::SourceLocation last);
  // As the user's compiler has it in __FILE__.
  std::string spelling_of(const std::string& file) const;
  std::set<clang::SourceLocation> invocations_to_expand() const;
  // The use of a macro in `named_` that made this token; invalid if there is none.
  clang::SourceLocation named_origin(const clang::Token& token) const;
  std::string expansion(const Invocation& invocation,
                        std::map<clang::SourceLocation, Insertions>& at_tokens) const;
  void anchor_includes(clang::FileID file);
  bool reads_the_same(const OtherCompiler& other);
  void place_wraps();
  std::string render(clang::FileID file) const;

  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  std::map<Place, Include> includes_;
  std::set<clang::FileID> inlined_;
  std::map<clang::SourceLocation, Invocation> invocations_;
  std::set<clang::SourceLocation> quoting_;       // macros here use # or ##
  std::set<clang::SourceLocation> unexpandable_;  // their expansion would not mean the same
  std::vector<Pragma> pragmas_;
  std::vector<Pragma> scop_pragmas_;
  std::vector<clang::SourceRange> skipped_;
  // Uses of constants from outside the project, such as DBL_MAX. Each compiler has its own, so they
  // keep their names in an expansion.
  std::map<clang::SourceLocation, std::string> named_;
  std::map<std::string, std::string> spellings_;  // as OtherCompiler's
  std::string preamble_;
  std::vector<Wrap> wraps_;
  std::map<Place, Insertions> insertions_;
  std::map<Place, Replacement> replacements_;
};

// As a C string literal.
std::string string_literal(std::string_view text);

}  // namespace perfcast::rewriter
