#include "cli/option_words.h"

#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace perfcast::cli {
namespace {

using base::require;
using base::UsageError;

bool looks_like_option(const std::string& word) {
  return word.size() > 1 && word[0] == '-' &&
         (word[1] == '-' || std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

std::string before_equals(const std::string& word) { return word.substr(0, word.find('=')); }

void check_value(const std::string& name, const std::string& value) {
  require<UsageError>(!base::trimmed(value).empty(),
                      "{} has an empty value; is a shell variable not set?", name);
  require<UsageError>(!value.starts_with("~/"),
                      "{} {}: the shell did not expand this ~; write $HOME in its place", name,
                      value);
}

}  // namespace

void check_option_words(std::span<std::string> words, const SyntaxOf& syntax_of,
                        size_t positionals) {
  for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    std::string& word = words[i];
    if (!looks_like_option(word)) {
      if (positionals-- == 0) return;
      check_value("an input", word);
      continue;
    }
    const bool is_long = word[1] == '-';
    require<UsageError>(is_long || !syntax_of("-" + before_equals(word)),
                        "{0} needs two dashes: -{0}", before_equals(word));
    const std::string name = is_long ? before_equals(word) : word.substr(0, 2);
    const std::optional<OptionSyntax> syntax = syntax_of(name);
    if (!syntax) return;  // the parser says so
    if (!syntax->may_have_value) continue;
    if (word != name) {
      const std::string value = word.substr(name.size() + (word[name.size()] == '=' ? 1 : 0));
      if (!syntax->takes_words) check_value(name, value);
      // CLI11 takes the next word after `--args=`, and a blank is as few words as none.
      word = name + (is_long ? "=" : "") + (value.empty() ? " " : value);
      continue;
    }
    if (i + 1 == words.size()) return;
    const std::string& next = words[i + 1];
    if (syntax->takes_words ? next.starts_with("--") && syntax_of(before_equals(next))
                            : looks_like_option(next)) {
      require<UsageError>(
          !syntax->needs_value,
          "{0} needs a value, but {1} follows it; if that is the value, write {0}={1}", name, next);
      continue;
    }
    if (!syntax->takes_words) check_value(name, next);
    ++i;
  }
}

}  // namespace perfcast::cli
