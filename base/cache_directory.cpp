// The user's cache folder. It holds copies of their sources, so it is private, and it is bounded.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <vector>

#include "base/files.h"

namespace perfcast::base {
namespace {

namespace fs = std::filesystem;

// The limits apply to each part of the cache.
constexpr uint64_t most_bytes = 256 << 20;
constexpr size_t most_files = 8192;
// Looking at every file takes milliseconds, and a recorded app may ask for each of its programs.
constexpr unsigned calls_between_trims = 32;

std::optional<Path> root() {
  for (const auto& [variable, below] : {std::pair{"PERFCAST_CACHE", ""},
                                        {"XDG_CACHE_HOME", "perfcast"},
                                        {"HOME", ".cache/perfcast"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return Path(value) / below;
  }
  return std::nullopt;
}

// Removes the files that were used longest ago.
void trim(const Path& folder) {
  struct File {
    time_t used;
    uint64_t bytes;
    Path path;
  };
  std::vector<File> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    struct stat status{};
    if (::lstat(entry->path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      files.push_back({std::max(status.st_atime, status.st_mtime),
                       static_cast<uint64_t>(status.st_size), entry->path()});
    }
  }
  std::ranges::sort(files, std::greater(), &File::used);
  uint64_t bytes = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    bytes += files[i].bytes;
    if (bytes <= most_bytes && i < most_files) continue;
    // Also removes the folders that become empty.
    for (Path path = files[i].path; path != folder && fs::remove(path, error);)
      path = path.parent_path();
  }
}

}  // namespace

std::optional<Path> cache_directory(std::string_view part) {
  const std::optional<Path> above = root();
  if (!above) return std::nullopt;
  Path directory = *above / part;
  Path so_far;
  for (const Path& name : directory) ::mkdir((so_far /= name).c_str(), S_IRWXU);
  struct stat status{};
  if (::stat(directory.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != ::geteuid() || ::chmod(directory.c_str(), S_IRWXU) != 0)
    return std::nullopt;
  static std::atomic<unsigned> calls = 0;
  if (calls++ % calls_between_trims == 0) trim(directory);
  return directory;
}

}  // namespace perfcast::base
