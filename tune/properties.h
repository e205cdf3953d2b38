// Reads Polyite's .properties files: `key = value` or `key: value`, comments after # or !, and
// lines joined by a backslash. Keys may have any letter case.
#pragma once

#include <string_view>

#include "tune/tune.h"

namespace perfcast::tune {

struct Properties {
  Settings settings;
  std::vector<std::string> unused;  // keys that Polyite knows, but that have no effect here
  std::vector<std::string> unknown;
};

// Throws base::Error, naming `file` and the line.
Properties read_properties(std::string_view text, const std::string& file, Settings defaults = {});

// Reads the request's file, warns about keys without effect, and applies the request's overrides.
Settings settings_of(const Request& request);

}  // namespace perfcast::tune
