// The user's program, and how it is built and run.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace perfcast::loop {

struct Source {
  base::Path file;
  std::string text;
  std::string language;
  std::vector<std::string> compiler;
  std::vector<std::string> flags;  // with libraries and objects
  std::vector<std::string> other_sources;
  std::vector<std::string> compile_flags;  // for those
  std::vector<std::string> arguments;
};

}  // namespace perfcast::loop
