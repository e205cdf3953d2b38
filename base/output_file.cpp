#include "base/output_file.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "base/cleanup.h"
#include "base/error.h"

namespace perfcast::base {
namespace {

namespace fs = std::filesystem;

constexpr int most_links = 40;

void check(bool done, const Path& path) {
  if (!done) fail_on_file("write", path);
}

// Returns an empty path if the links lead through /proc, as /dev/stdout does, to an open stream.
Path resolve_links(Path path) {
  std::error_code error;
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links) {
    const Path folder = fs::canonical(fs::absolute(path).parent_path(), error);
    if (folder.string().starts_with("/proc/")) return {};
    path = folder / fs::read_symlink(path, error);
  }
  return fs::absolute(path, error);
}

}  // namespace

Draft::Draft(const Path& beside) {
  uint64_t random = ::gettid();
  std::ignore = ::getrandom(&random, sizeof random, GRND_INSECURE);
  path_ = fs::absolute(beside).parent_path() / fmt::format(".perfcast-{:016x}.partial", random);
  tell_cleanup(CleanupMessage::add_path, path_);
}

Draft::~Draft() {
  discard(path_);
  tell_cleanup(CleanupMessage::drop_path, path_);
}

OutputFile::OutputFile(Path path) : path_(std::move(path)) {
  struct stat old{};
  replaces_ = ::stat(path_.c_str(), &old) == 0;
  check(replaces_ ? ::access(path_.c_str(), W_OK) == 0 : errno == ENOENT, path_);
  if (!replaces_ || S_ISREG(old.st_mode)) target_ = resolve_links(path_);
  if (target_.empty()) {
    file_ = open_file(path_, O_WRONLY | O_APPEND);
    return;
  }
  // A file without a name leaves nothing behind. NFS has no such files.
  int fd = ::open(target_.parent_path().c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  if (fd < 0)
    fd = ::open(draft_.emplace(target_).path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                0666);
  check(fd >= 0, path_);
  file_ = Descriptor(fd);
  if (!replaces_) return;
  // Only root may give a file away, and not every file system has permissions.
  std::ignore = ::fchown(fd, -1, old.st_gid);
  std::ignore = ::fchown(fd, old.st_uid, -1);
  ::fchmod(fd, old.st_mode & ACCESSPERMS);
}

void OutputFile::commit() {
  if (target_.empty()) return;
  // A crash of the machine must not cost the old file, and NFS tells of a full disk only now.
  if (replaces_ || draft_) check(::fsync(file_.get()) == 0, path_);
  if (!draft_) {
    const std::string own = fmt::format("/proc/self/fd/{}", file_.get());
    const auto link_as = [&](const Path& name) {
      return ::linkat(AT_FDCWD, own.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (!replaces_ && link_as(target_)) return;
    check(link_as(draft_.emplace(target_).path()), path_);
  }
  check(::rename(draft_->path().c_str(), target_.c_str()) == 0, path_);
}

OutputFolder::OutputFolder(const Path& path) : path_(fs::weakly_canonical(path)), draft_(path_) {
  std::error_code error;
  fs::create_directories(draft(), error);
  require(!error, "cannot create {}: {}", path.string(), error.message());
}

void OutputFolder::commit() {
  if (!fs::exists(path_)) return check(::rename(draft().c_str(), path_.c_str()) == 0, path_);
  require(fs::is_directory(path_), "cannot write {}: it is not a folder", path_.string());
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const Path kept = draft() / entry.path().filename();
    if (fs::exists(kept)) continue;
    fs::copy(entry, kept, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  }
  fs::permissions(draft(), fs::status(path_).permissions());
  if (::renameat2(AT_FDCWD, draft().c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) == 0) return;
  // NFS cannot exchange two names.
  const Path old = Path(draft()) += ".old";
  check(::rename(path_.c_str(), old.c_str()) == 0 &&
            ::rename(draft().c_str(), path_.c_str()) == 0 &&
            ::rename(old.c_str(), draft().c_str()) == 0,
        path_);
}

}  // namespace perfcast::base
