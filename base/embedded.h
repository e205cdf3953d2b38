// A file that the build has compiled into the program (see perfcast_embed in cmake/).
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

namespace perfcast::base {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

// The file must be among them.
inline std::string_view embedded_text(std::span<const EmbeddedFile> files, std::string_view name) {
  return std::ranges::find(files, name, &EmbeddedFile::name)->text;
}

}  // namespace perfcast::base
