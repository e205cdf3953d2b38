// toml++ as perfcast uses it. Whoever includes this links the library.
#pragma once

#include <toml++/toml.h>

#include "base/error.h"

namespace perfcast::base {

// Throws base::Error, with the line. Keys, like values, may be nested 256 levels deep.
inline toml::table parse_toml(std::string_view text, const std::string& file) {
  constexpr size_t deepest = 256;
  // The library limits only values, and a long dotted key overflows its stack.
  for (size_t i = 1, parts = 1, line = 1; i < text.size(); ++i) {
    line += text[i - 1] == '\n' ? 1 : 0;
    parts += text[i] == '.' && text[i - 1] != '.' ? 1 : 0;
    if (text[i] == '\n' || text[i] == '=' || text[i] == ',') parts = 1;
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
