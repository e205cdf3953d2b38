// Reads Polyite's .properties files: `key = value` or `key: value`, comments after # or !, and
// lines joined by a backslash. Keys may have any letter case.
#pragma once

#include <string_view>

#include "tune/search/settings.h"

namespace perfcast::loop {

struct Properties {
  Settings settings;
  std::map<std::string, int64_t> sizes;  // of a JSCOP's parameters
  std::vector<std::string> unused;       // Polyite's, but without a meaning here
  std::vector<std::string> unknown;
};

// Throws base::Error, naming `file` and the line.
Properties read_properties(std::string_view text, const std::string& file);

}  // namespace perfcast::loop
