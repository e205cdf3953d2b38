#include "base/preload.h"

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"

namespace perfcast::base {

void preload(std::map<std::string, std::string>& environment, const std::string& name) {
  const auto append = [&](const char* variable, const std::string& item) {
    const char* before =
        environment.contains(variable) ? environment[variable].c_str() : std::getenv(variable);
    environment[variable] =
        before != nullptr && *before != '\0' ? fmt::format("{}:{}", before, item) : item;
  };
  const Path library = install_root() / "lib" / name;
  require(std::filesystem::exists(library),
          "{} is missing; the installation of perfcast is incomplete", library.string());
  require(library.string().find_first_of(":;") == std::string::npos,
          "the dynamic loader cannot preload {}, whose path holds ':' or ';'; move perfcast",
          library.string());
  if (library.string().find(' ') == std::string::npos) {
    append("LD_PRELOAD", library);
  } else {  // LD_PRELOAD splits at spaces, but the search path does not
    append("LD_PRELOAD", library.filename());
    append("LD_LIBRARY_PATH", library.parent_path());
  }
  // An app built with AddressSanitizer would otherwise refuse to start with a library before it.
  append("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace perfcast::base
