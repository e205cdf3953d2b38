// A file that the build has compiled into the program (see perfcast_embed in cmake/).
#pragma once

#include <span>
#include <string_view>

namespace perfcast::base {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

}  // namespace perfcast::base
