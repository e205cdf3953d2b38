// How the Editor makes sure that its text, which lies in another folder and has its headers
// inlined, means what the file does: the user's compiler preprocesses both.

#include <clang/Lex/Lexer.h>

#include <algorithm>

#include "base/error.h"
#include "rewriter/editor.h"

namespace perfcast::rewriter {

using clang::SourceLocation;

namespace {

// In the trial text, a macro's invocation becomes: OURS number _ expansion THEIRS invocation END.
constexpr std::string_view theirs_mark = "__pfc_theirs";
constexpr std::string_view ours_mark = "__pfc_ours";
constexpr std::string_view end_mark = "__pfc_end";

}  // namespace

FileLine Editor::file_line(SourceLocation place) const {
  const clang::PresumedLoc presumed = sources_.getPresumedLoc(place);
  return {base::Path(presumed.getFilename()).filename(), presumed.getLine()};
}

// "x.h" is first sought beside the file that names it, and the copy is elsewhere. This reads the
// raw text, since another compiler may take a branch that Clang skipped.
void Editor::make_includes_absolute(clang::FileID file) {
  const base::Path directory =
      *sources_.getFileManager().getVirtualFileSystem().getCurrentWorkingDirectory();
  const std::string path =
      spelling_of(sources_.getBufferName(sources_.getLocForStartOfFile(file)).str());
  clang::Lexer lexer(file, sources_.getBufferOrFake(file), sources_, preprocessor_.getLangOpts());
  std::array<std::string_view, 2> before;
  clang::Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    const std::string_view text(sources_.getCharacterData(token.getLocation()), token.getLength());
    const bool names_file =
        (before[0] == "#" &&
         (before[1] == "include" || before[1] == "import" || before[1] == "embed")) ||
        (before[1] == "(" && (before[0] == "__has_include" || before[0] == "__has_embed"));
    before = {before[1], text};
    if (!names_file || token.isNot(clang::tok::string_literal)) continue;
    const std::string beside = absolute_header(
        base::Path(path).parent_path() / text.substr(1, text.size() - 2), directory);
    std::error_code absent;
    if (std::filesystem::is_regular_file(beside, absent))
      replace({token.getLocation(), token.getLocation()}, '"' + beside + '"');
  }
}

bool Editor::preprocesses_the_same(const PreprocessedFile& original) {
  std::vector<SourceLocation> tried;
  std::map<SourceLocation, Insertions> none;
  for (const auto& [first, invocation] : invocations_) {
    // A lone name may be that of a macro whose arguments follow it.
    if (!is_editable(first) || has_within(unexpandable_, first, invocation.last) ||
        std::ranges::any_of(invocation.tokens, &clang::Token::isAnnotation) ||
        (invocation.tokens.size() == 1 && invocation.tokens[0].is(clang::tok::identifier)))
      continue;
    insertions_[sources_.getDecomposedLoc(first)].before.emplace(
        0, fmt::format(" {}{}_ {} {} ", ours_mark, tried.size(), expansion(invocation, none),
                       theirs_mark));
    insertions_[sources_.getDecomposedLoc(preprocessor_.getLocForEndOfToken(invocation.last))]
        .after.emplace(0, fmt::format(" {} ", end_mark));
    none.clear();
    tried.push_back(first);
  }
  const std::optional<std::string> tokens =
      original.tokens_of_copy(preamble_ + render(sources_.getMainFileID()));
  insertions_.clear();
  if (!tokens) return false;

  std::string plain;
  llvm::StringRef rest = *tokens;
  for (size_t at = 0; (at = rest.find(ours_mark)) != llvm::StringRef::npos;) {
    plain += rest.take_front(at);
    rest = rest.drop_front(at + ours_mark.size());
    size_t number = 0;
    if (rest.consumeInteger(10, number) || number >= tried.size() || !rest.consume_front("_"))
      return false;
    const auto [ours, after] = rest.split(theirs_mark);
    const auto [theirs, next] = after.split(end_mark);
    if (theirs != ours) {
      unexpandable_.insert(tried[number]);
      if (theirs.contains('"')) stringifying_.insert(tried[number]);
    }
    plain += theirs;
    rest = next;
  }
  return plain + rest.str() == original.tokens;
}

std::vector<SourceLocation> Editor::compare_with(const Compilation& compilation) {
  const std::optional<PreprocessedFile> original = preprocess_file(compilation);
  if (!original) return {};
  spellings_ = original->spellings;
  // A kept __LINE__ would stand on its invocation's first line. gcc means that line, but Clang
  // means the last, so for Clang the number is written out.
  if (compilation.by_clang)
    std::erase_if(kept_names_, [](const auto& use) { return use.second == "__LINE__"; });
  // Clang's __BASE_FILE__ follows #line, so it would be wrong in an inlined header.
  if (compilation.by_clang && std::ranges::any_of(kept_names_, [](const auto& use) {
        return use.second == "__BASE_FILE__";
      }))
    preamble_ = fmt::format("#undef __BASE_FILE__\n#define __BASE_FILE__ {}\n",
                            string_literal(compilation.file));
  make_includes_absolute(sources_.getMainFileID());
  for (const clang::FileID file : inlined_) make_includes_absolute(file);
  if (!preprocesses_the_same(*original)) {
    includes_.clear();
    inlined_.clear();
    base::require(
        std::ranges::all_of(pragmas_,
                            [&](const Pragma& pragma) {
                              return is_editable(sources_.getExpansionLoc(pragma.range.getBegin()));
                            }) &&
            preprocesses_the_same(*original),
        "{} preprocesses a copy of {} to something else than the file itself",
        compilation.compiler.back(), compilation.file);
  }
  std::vector<SourceLocation> left_out;
  for (const clang::SourceRange range : skipped_) {
    const auto code = original->code.upper_bound(file_line(range.getBegin()));
    if (code != original->code.end() && *code < file_line(range.getEnd()))
      left_out.push_back(range.getBegin());
  }
  return left_out;
}

}  // namespace perfcast::rewriter
