#include "rewriter/editor.h"

#include <clang/Basic/CharInfo.h>
#include <clang/Lex/Lexer.h>
#include <fmt/format.h>

#include <algorithm>

namespace perfcast::rewriter {
namespace {

using clang::SourceLocation;
using clang::SourceRange;

template <class Texts>
std::string joined(const Texts& texts) {
  std::string all;
  for (const auto& [depth, text] : texts) all += text;
  return all;
}

}  // namespace

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    if (c == '"' || c == '\\' || c == '?') literal += '\\';  // "??" may begin a trigraph
    literal += c < ' ' || c > '~' ? fmt::format("\\{:03o}", c) : std::string(1, c);
  }
  return literal + '"';
}

bool Editor::is_editable(SourceLocation place) const {
  const clang::FileID file = sources_.getFileID(place);
  return file == sources_.getMainFileID() || inlined_.contains(file);
}

clang::CharSourceRange Editor::in_file(SourceRange tokens) const {
  return clang::Lexer::makeFileCharRange(clang::CharSourceRange::getTokenRange(tokens), sources_,
                                         preprocessor_.getLangOpts());
}

// A macro's argument qualifies only if nothing stringifies it and all its copies get the edit.
bool Editor::can_wrap_in_place(SourceRange tokens, size_t copies) const {
  const SourceLocation first = tokens.getBegin();
  return in_file(tokens).isValid() &&
         (in_file(tokens).getBegin() == sources_.getExpansionLoc(first) ||
          (!has(stringifying_, first) && copies_of(first) == copies));
}

size_t Editor::copies_of(SourceLocation token) const {
  return std::ranges::count_if(
      invocations_.at(sources_.getExpansionLoc(token)).tokens, [&](const clang::Token& other) {
        return sources_.getFileLoc(other.getLocation()) == sources_.getFileLoc(token) &&
               sources_.getSpellingLoc(other.getLocation()) == sources_.getSpellingLoc(token);
      });
}

bool Editor::has(const std::set<SourceLocation>& marks, SourceLocation token) const {
  if (!token.isMacroID()) return false;
  const SourceLocation first = sources_.getExpansionLoc(token);
  const auto invocation = invocations_.find(first);
  return invocation == invocations_.end() || has_within(marks, first, invocation->second.last);
}

bool Editor::has_within(const std::set<SourceLocation>& marks, SourceLocation first,
                        SourceLocation last) {
  const auto mark = marks.lower_bound(first);
  return mark != marks.end() && *mark <= last;
}

std::string Editor::obstacle(SourceRange tokens) const {
  const SourceLocation first = sources_.getExpansionLoc(tokens.getBegin());
  if (tokens.isInvalid() || !is_editable(first))
    return "in a header that cannot be inlined, such as one that -include names";
  if (!sources_.isWrittenInSameFile(first, sources_.getExpansionLoc(tokens.getEnd())))
    return "in an expression that spans two files";
  if (!has(unexpandable_, tokens.getBegin()) && !has(unexpandable_, tokens.getEnd())) return "";
  if (can_wrap_in_place(tokens, 1)) return "";
  return "in a macro that depends on the compiler, names itself, or uses _Pragma or __COUNTER__";
}

void Editor::wrap(SourceRange tokens, std::string before, std::string after, int depth) {
  wraps_.push_back({tokens, std::move(before), std::move(after), depth});
}

void Editor::replace(SourceRange tokens, const std::string& text) {
  replacements_[sources_.getDecomposedLoc(tokens.getBegin())] = {
      sources_.getFileOffset(preprocessor_.getLocForEndOfToken(tokens.getEnd())), text};
}

SourceLocation Editor::place_before(SourceLocation token) const {
  const SourceLocation place = sources_.getExpansionLoc(token);
  const auto invocation = invocations_.find(place);
  const bool is_first = !token.isMacroID() || (invocation != invocations_.end() &&
                                               invocation->second.tokens[0].getLocation() == token);
  return is_first && is_editable(place) ? place : SourceLocation();
}

std::string Editor::spelling_of(const std::string& file) const {
  const auto spelling = spellings_.find(base::Path(file).lexically_normal());
  return spelling != spellings_.end() ? spelling->second : file;
}

std::string Editor::resume_at(SourceLocation place) const {
  const clang::PresumedLoc presumed = sources_.getPresumedLoc(place);
  return fmt::format("\n#line {} {}\n", presumed.getLine(),
                     string_literal(spelling_of(presumed.getFilename())));
}

std::set<SourceLocation> Editor::invocations_to_expand() const {
  using Edit = std::tuple<SourceLocation, SourceLocation, std::string>;
  const auto edit_of = [&](const Wrap& wrap) -> Edit {
    return {in_file(wrap.tokens).getBegin(), in_file(wrap.tokens).getEnd(),
            wrap.before + wrap.after};
  };
  std::map<Edit, size_t> wanted;
  for (const Wrap& wrap : wraps_) ++wanted[edit_of(wrap)];
  std::set<SourceLocation> expand;
  for (const Wrap& wrap : wraps_) {
    if (can_wrap_in_place(wrap.tokens, wanted[edit_of(wrap)])) continue;
    for (const SourceLocation end : {wrap.tokens.getBegin(), wrap.tokens.getEnd()}) {
      if (end.isMacroID()) expand.insert(sources_.getExpansionLoc(end));
    }
  }
  return expand;
}

SourceLocation Editor::kept_name_of(const clang::Token& token) const {
  SourceLocation outermost;
  for (SourceLocation place = token.getLocation(); place.isMacroID();) {
    const bool in_argument = sources_.isMacroArgExpansion(place);
    place = sources_.getImmediateMacroCallerLoc(place);
    if (!in_argument && kept_names_.contains(place)) outermost = place;
  }
  return outermost;
}

std::string Editor::expansion(const Invocation& invocation,
                              std::map<SourceLocation, Insertions>& at_tokens) const {
  const std::vector<clang::Token>& tokens = invocation.tokens;
  const auto around = [&](size_t i) -> const Insertions& {
    return at_tokens[tokens[i].getLocation()];
  };
  std::string text;
  for (size_t i = 0; i < tokens.size();) {
    const SourceLocation origin = kept_name_of(tokens[i]);
    size_t end = i + 1;
    bool keeps_name = origin.isValid();
    for (; origin.isValid() && end < tokens.size() && kept_name_of(tokens[end]) == origin; ++end)
      keeps_name = keeps_name && around(end - 1).after.empty() && around(end).before.empty();
    if (keeps_name) {
      text += ' ' + joined(around(i).before) + kept_names_.at(origin) +
              joined(around(end - 1).after) + ' ';
      i = end;
    }
    for (; i < end; ++i) {
      // Only between tokens that stood side by side is it certain that no space is needed.
      const bool joins = i > 0 && sources_.getSpellingLoc(tokens[i - 1].getLocation())
                                          .getLocWithOffset(tokens[i - 1].getLength()) ==
                                      sources_.getSpellingLoc(tokens[i].getLocation());
      const bool is_bracket = tokens[i].isOneOf(clang::tok::r_paren, clang::tok::r_square,
                                                clang::tok::semi, clang::tok::comma);
      if (!around(i).before.empty() || !(joins || is_bracket || text.ends_with('('))) text += ' ';
      text +=
          joined(around(i).before) + preprocessor_.getSpelling(tokens[i]) + joined(around(i).after);
    }
  }
  return text + ' ';
}

void Editor::place_wraps() {
  const std::set<SourceLocation> expand = invocations_to_expand();
  const auto is_expanded = [&](SourceLocation token) {
    return token.isMacroID() && expand.contains(sources_.getExpansionLoc(token));
  };
  std::map<SourceLocation, Insertions> at_tokens;
  std::set<std::tuple<SourceLocation, SourceLocation, std::string>> placed;
  for (const auto& [tokens, before, after, depth] : wraps_) {
    clang::CharSourceRange text = in_file(tokens);
    if (text.isInvalid()) {
      text = clang::CharSourceRange::getCharRange(
          tokens.getBegin(), preprocessor_.getLocForEndOfToken(tokens.getEnd()));
    } else if (!is_expanded(tokens.getBegin()) &&
               !placed.emplace(text.getBegin(), text.getEnd(), before + after).second) {
      continue;  // another copy of one argument
    }
    (is_expanded(tokens.getBegin()) ? at_tokens[tokens.getBegin()]
                                    : insertions_[sources_.getDecomposedLoc(text.getBegin())])
        .before.emplace(depth, before);
    (is_expanded(tokens.getEnd()) ? at_tokens[tokens.getEnd()]
                                  : insertions_[sources_.getDecomposedLoc(text.getEnd())])
        .after.emplace(depth, after);
  }
  for (const SourceLocation first : expand) {
    const Invocation& invocation = invocations_.at(first);
    replace({first, invocation.last}, expansion(invocation, at_tokens));
  }
}

std::string Editor::render() {
  place_wraps();
  return preamble_ + render(sources_.getMainFileID());
}

std::string Editor::render(clang::FileID file) const {
  const llvm::StringRef source = sources_.getBufferData(file);
  const SourceLocation start = sources_.getLocForStartOfFile(file);
  std::string text = resume_at(start).substr(1);
  for (unsigned offset = source.starts_with("\xef\xbb\xbf") ? 3 : 0; offset <= source.size();) {
    if (const auto found = insertions_.find({file, offset}); found != insertions_.end()) {
      text += joined(found->second.after);
      if (!found->second.before.empty() && clang::isAsciiIdentifierContinue(text.back()))
        text += ' ';
      text += joined(found->second.before);
    }
    if (const auto include = includes_.find({file, offset}); include != includes_.end()) {
      offset = include->second.end;
      if (include->second.file.isValid()) text += render(include->second.file) + "\n";
      text += resume_at(start.getLocWithOffset(offset));
    } else if (const auto found = replacements_.find({file, offset});
               found != replacements_.end()) {
      text += found->second.text;
      text.append(source.slice(offset, found->second.end).count('\n'), '\n');
      offset = found->second.end;
    } else {
      text += source.substr(offset++, 1);
    }
  }
  return text;
}

}  // namespace perfcast::rewriter
