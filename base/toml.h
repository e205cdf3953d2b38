// toml++ as perfcast uses it. Whoever includes this links the library.
#pragma once

#include <toml++/toml.h>

#include "base/error.h"

namespace perfcast::base {

// Throws base::Error, with the line. Keys, like values, may be nested 256 levels deep.
inline toml::table parse_toml(std::string_view text, const std::string& file) {
  constexpr size_t deepest = 256;
  // The library limits only values, and a long dotted key overflows its stack.
  bool comment = false;
  for (size_t i = 0, parts = 1, line = 1; i < text.size(); ++i) {
    const char c = text[i];
    const bool new_word = i > 1 && c != '.' && text[i - 1] == ' ' && text[i - 2] != '.';
    line += c == '\n' ? 1 : 0;
    comment = c == '#' || (comment && c != '\n');
    parts =
        comment || new_word || c == '\n' || c == '=' || c == ',' ? 1 : parts + (c == '.' ? 1 : 0);
    require(parts <= deepest, "{}:{}: a key is nested over {} levels deep", file, line, deepest);
  }
  try {
    return toml::parse(text, file);
  } catch (const toml::parse_error& error) {
    fail("{}:{}: not valid TOML (which must be saved as UTF-8): {}", file,
         error.source().begin.line, error.description());
  }
}

}  // namespace perfcast::base
