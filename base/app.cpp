#include "base/app.h"

#include <unistd.h>

#include <cstdlib>

#include "base/text.h"

namespace perfcast::base {

Path require_app(const std::vector<std::string>& argv) {
  namespace fs = std::filesystem;
  require<UsageError>(!argv.empty(), "an app is required: end the command with -- APP [ARGS]");
  const std::string& name = argv[0];
  std::vector<std::string> folders{""};
  const char* path = std::getenv("PATH");
  if (name.find('/') == std::string::npos)
    folders = split(path != nullptr ? path : "/bin:/usr/bin", ':');
  bool exists = false;
  for (const std::string& folder : folders) {
    fs::path file = fs::path(folder) / name;
    std::error_code ignored;
    if (fs::is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0) return file;
    exists |= !name.empty() && fs::exists(file, ignored);
  }
  if (exists)
    throw AppNotStarted(fmt::format("cannot run {}: it is not an executable file", name), 126);
  throw AppNotStarted(
      fmt::format("cannot run {}: not found{}", name,
                  ::access(name.c_str(), X_OK) == 0 ? " on PATH; write ./" + name : ""),
      127);
}

}  // namespace perfcast::base
