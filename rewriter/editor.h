// Edits a source file in place, keeping its lines' numbers, and writes it out with the project's
// own headers inlined. System headers are left alone.
//
// Text is inserted around a macro's invocation or into its argument where that has the same
// meaning. Otherwise that one invocation is replaced by its expansion.
#pragma once

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "rewriter/preprocess.h"

namespace perfcast::rewriter {

// `#pragma perfcast WORDS`
struct Pragma {
  clang::SourceRange range;
  std::string words;
};

class Editor {
 public:
  // Must be constructed before the preprocessor runs.
  explicit Editor(clang::Preprocessor& preprocessor);

  // Why text cannot be put around these tokens; empty if it can.
  std::string obstacle(clang::SourceRange tokens) const;
  // Puts text around the tokens. Where several wraps meet, the one of least depth is outermost.
  void wrap(clang::SourceRange tokens, std::string before, std::string after, int depth);
  // `tokens` must not come from a macro, and `text` must be one line.
  void replace(clang::SourceRange tokens, const std::string& text);
  std::string render();

  // The place in the file before a token; invalid in the middle of a macro's expansion.
  clang::SourceLocation place_before(clang::SourceLocation token) const;
  // A #line directive, on a line of its own, that makes the next text count as being at `place`.
  std::string resume_at(clang::SourceLocation place) const;

  const std::vector<Pragma>& pragmas() const { return pragmas_; }
  // `#pragma scop` and `#pragma endscop` in the main file, each with that word.
  const std::vector<Pragma>& scop_pragmas() const { return scop_pragmas_; }
  // Call this before any edit. It makes the rendered text mean the same as the file to the
  // compilation's compiler: a macro that this compiler expands differently is never expanded, and
  // headers are inlined only if that changes nothing. Returns the places where Clang skipped code
  // that this compiler builds. Throws base::Error if no copy has the same meaning.
  std::vector<clang::SourceLocation> compare_with(const Compilation& compilation);

 private:
  class Listener;

  struct Include {
    unsigned end = 0;
    clang::FileID file;  // invalid if it had been included before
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

  void record_token(const clang::Token& token);
  FileLine file_line(clang::SourceLocation place) const;
  bool is_editable(clang::SourceLocation place) const;
  clang::CharSourceRange in_file(clang::SourceRange tokens) const;
  // Whether text can go around the tokens in the file, given the same text for that many copies.
  bool can_wrap_in_place(clang::SourceRange tokens, size_t copies) const;
  // How often the text of this token of a macro's argument appears in the expansion.
  size_t copies_of(clang::SourceLocation token) const;
  // Whether the token comes from an invocation that holds one of the marks.
  bool has(const std::set<clang::SourceLocation>& marks, clang::SourceLocation token) const;
  static bool has_within(const std::set<clang::SourceLocation>& marks, clang::SourceLocation first,
                         clang::SourceLocation last);
  // The file's name as the user's compiler writes it in __FILE__.
  std::string spelling_of(const std::string& file) const;
  std::set<clang::SourceLocation> invocations_to_expand() const;
  // The use of a macro in `kept_names_` that made this token; invalid if there is none.
  clang::SourceLocation kept_name_of(const clang::Token& token) const;
  std::string expansion(const Invocation& invocation,
                        std::map<clang::SourceLocation, Insertions>& at_tokens) const;
  void make_includes_absolute(clang::FileID file);
  bool preprocesses_the_same(const PreprocessedFile& other);
  void place_wraps();
  std::string render(clang::FileID file) const;

  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  std::map<Place, Include> includes_;
  std::set<clang::FileID> inlined_;
  std::map<clang::SourceLocation, Invocation> invocations_;
  std::set<clang::SourceLocation> stringifying_;  // uses of macros that have # or ##
  std::set<clang::SourceLocation>
      unexpandable_;  // uses that must not be replaced by their expansion
  std::vector<Pragma> pragmas_;
  std::vector<Pragma> scop_pragmas_;
  std::vector<clang::SourceRange> skipped_;
  // Uses of constants from outside the project, such as DBL_MAX. Each compiler has its own, so they
  // keep their names in an expansion.
  std::map<clang::SourceLocation, std::string> kept_names_;
  std::map<std::string, std::string> spellings_;  // see PreprocessedFile::spellings
  std::string preamble_;
  std::vector<Wrap> wraps_;
  std::map<Place, Insertions> insertions_;
  std::map<Place, Replacement> replacements_;
};

// The text as a C string literal, with quotes and escapes.
std::string string_literal(std::string_view text);

}  // namespace perfcast::rewriter
