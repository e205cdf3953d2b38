#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/input_files.h"
#include "base/output_file.h"

namespace perfcast::base {
namespace {

// Stops once it has more than `most` bytes.
std::string read_up_to(const Path& path, uint64_t most) {
  const Descriptor file = open_file(path, O_RDONLY);
  std::string content;
  std::array<char, 16384> block;
  while (const size_t size = read_some(file, block, path)) {
    content.append(block.data(), size);
    if (content.size() > most) break;
  }
  return content;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

void fail_on_file(std::string_view action, const Path& path) {
  fail("cannot {} {}: {}", action, path.string(), std::strerror(errno));
}

Descriptor open_file(const Path& path, int flags) {
  const int fd = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (fd < 0) fail_on_file((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path);
  return Descriptor(fd);
}

size_t read_some(const Descriptor& file, std::span<char> buffer, const Path& path) {
  const ssize_t size = TEMP_FAILURE_RETRY(::read(file.get(), buffer.data(), buffer.size()));
  if (size < 0) fail_on_file("read", path);
  return size;
}

void write_all(const Descriptor& file, std::string_view bytes, const Path& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_on_file("write", path);
    if (written > 0) bytes.remove_prefix(written);
  }
}

std::string read_file(const Path& path) { return read_up_to(path, UINT64_MAX); }

std::string read_input(const Path& path, uint64_t most_mib, std::string_view kind) {
  const auto check = [&](uint64_t size) {
    require(size <= most_mib << 20, "{} is over {} MiB, the limit for {}; is it the right file?",
            path.string(), most_mib, kind);
  };
  std::error_code unknown;
  if (const uint64_t size = std::filesystem::file_size(path, unknown); !unknown) check(size);
  std::string content = read_up_to(path, most_mib << 20);
  check(content.size());
  note_input(path);
  return content;
}

void write_file(const Path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

// Unlike `write_file` it follows no link, which may lead out of a recording or the cache.
void replace_file(const Path& path, std::string_view bytes) {
  const Draft draft(path);
  const Descriptor file(
      ::open(draft.path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0) fail_on_file("write", path);
  write_all(file, bytes, path);
  if (::rename(draft.path().c_str(), path.c_str()) != 0) fail_on_file("write", path);
}

Descriptor claim_folder(const Path& folder, std::string_view option) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  require(!error, "cannot create {}: {}; name another folder with {}", folder.string(),
          error.message(), option);
  Descriptor lock = open_file(folder / "lock", O_RDWR | O_CREAT);
  require(::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK,
          "another perfcast is using {}; wait for it, or name another folder with {}",
          folder.string(), option);
  return lock;
}

Path install_root() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

TemporaryDirectory::TemporaryDirectory() {
  const char* folder = std::getenv("TMPDIR");
  std::string name =
      std::filesystem::absolute(folder != nullptr && *folder != '\0' ? folder : "/tmp") /
      "perfcast-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) fail_on_file("create", name);
  path_ = name;
  tell_cleanup(CleanupMessage::add_path, path_);
}

TemporaryDirectory::~TemporaryDirectory() {
  discard(path_);
  tell_cleanup(CleanupMessage::drop_path, path_);
}

}  // namespace perfcast::base
