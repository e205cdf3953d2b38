#include "base/input_files.h"

#include <sys/stat.h>

#include <mutex>
#include <set>

namespace perfcast::base {
namespace {

using FileId = std::pair<dev_t, ino_t>;

std::mutex mutex;
std::set<FileId> inputs;

std::optional<FileId> id_of(const Path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

}  // namespace

void note_input(const Path& path) {
  const std::optional<FileId> id = id_of(path);
  const std::scoped_lock lock(mutex);
  if (id) inputs.insert(*id);
}

bool is_input(const Path& path) {
  const std::optional<FileId> id = id_of(path);
  const std::scoped_lock lock(mutex);
  return id && inputs.contains(*id);
}

}  // namespace perfcast::base
