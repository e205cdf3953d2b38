// What CLI11 would read otherwise than the user meant: an empty value from an unset variable, a
// forgotten value that swallows the next option, `-output` for `-o utput`, and `-o=name`.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

namespace perfcast::cli {

struct OptionSyntax {
  bool needs_value = false;
  bool may_have_value = false;
  bool takes_words = false;  // another program's, which may start with dashes or be none
};
// For "--json" or "-o". Empty if the verb has no such option.
using SyntaxOf = std::function<std::optional<OptionSyntax>(const std::string&)>;

// Mends the verb's words, or throws base::UsageError. Those after `positionals` words that are no
// options belong to an app, and are left alone.
void check_option_words(std::span<std::string> words, const SyntaxOf& syntax_of,
                        size_t positionals);

}  // namespace perfcast::cli
