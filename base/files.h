// Whole files, descriptors, and the folders that perfcast keeps for itself.
// Every function throws base::Error with the path and the system's reason.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace perfcast::base {

using Path = std::filesystem::path;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();
  int get() const { return fd_; }

 private:
  int fd_;
};

// Throws "cannot ACTION PATH: REASON", with the reason from errno.
[[noreturn]] void fail_on_file(std::string_view action, const Path& path);

// open(2), always with O_CLOEXEC.
Descriptor open_file(const Path& path, int flags);
// One read(2), retried after a signal. Returns zero only at the end of the file.
size_t read_some(const Descriptor& file, std::span<char> buffer, const Path& path);
void write_all(const Descriptor& file, std::string_view bytes, const Path& path);

std::string read_file(const Path& path);
// Reads a file that the user has named, which may be a pipe. A file over `most_mib` MiB is refused
// without being read to its end. `kind` names it in that message, as in "a machine file".
std::string read_input(const Path& path, uint64_t most_mib, std::string_view kind);
// Reads a C, C++ or OpenCL C source file.
inline std::string read_source(const Path& path) { return read_input(path, 256, "a source file"); }
void write_file(const Path& path, std::string_view bytes);
// Readers see the old content or all of the new, even if the writer is killed.
void replace_file(const Path& path, std::string_view bytes);

// Creates a folder for results, and locks out other perfcast processes until the descriptor is
// closed. `option` is the flag with which the user can choose another folder.
Descriptor claim_folder(const Path& folder, std::string_view option);

// PART under $PERFCAST_CACHE, $XDG_CACHE_HOME/perfcast or ~/.cache/perfcast, created on demand.
// Empty when there is no such folder that can be written: a cache is never required.
std::optional<Path> cache_directory(std::string_view part);

// The root of the build tree or installation, which is the parent of the executable's folder.
Path install_root();

// A new folder under $TMPDIR, removed with all that it holds.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();
  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace perfcast::base
