// Keeps a prediction from changing the user's files: a pruned rank would write nonsense into them.
// A file that is opened for writing becomes a copy in a folder of ours, and is read from there too.
// These take the place of libc's functions for the C++ and Fortran libraries as well.

#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstring>
#include <filesystem>
#include <utility>

#include "instrument/mpi/ranks/world.h"

namespace perfcast::instrument {
namespace {

namespace fs = std::filesystem;

bool sheltering = false;
std::string* folder = nullptr;

enum class Use : uint8_t { read, change, replace };

struct Copy {
  std::string path;
  fs::file_time_type made;
};

void note(Trace::Note::Kind kind, const std::string& text) {
  std::vector<Trace::Note>& notes = world().trace.notes;
  if (std::ranges::count(notes, text, &Trace::Note::text) == 0) notes.push_back({kind, "", text});
}

// Empty for a folder or a device, which has no copy.
std::string copy_of(const fs::path& name, Use use) {
  static auto& copies = *new std::map<fs::path, Copy>;
  std::error_code ignored;
  if (const auto known = copies.find(name); known != copies.end()) {
    const Copy& copy = known->second;
    if (use != Use::replace && world().options.prune && fs::exists(copy.path, ignored) &&
        fs::last_write_time(copy.path, ignored) != copy.made)
      note(Trace::Note::Kind::assumption,
           "a file that was written is opened again, and pruned ranks write wrong numbers");
    return copy.path;
  }
  const fs::file_status status = fs::status(name, ignored);
  if (use == Use::read || (fs::exists(status) && !fs::is_regular_file(status))) return "";
  if (folder == nullptr) {
    folder = new std::string(fs::temp_directory_path(ignored) / "perfcast-XXXXXX");
    if (::mkdtemp(folder->data()) == nullptr)
      stop("cannot create " + *std::exchange(folder, nullptr));
    note(Trace::Note::Kind::not_modelled,
         "The files that the program writes went to a temporary folder.");
  }
  const std::string path = *folder + "/" + std::to_string(copies.size());
  if (use == Use::change && fs::copy_file(name, path, ignored))
    fs::last_write_time(path, fs::last_write_time(name, ignored), ignored);
  return (copies[name] = {path, fs::last_write_time(path, ignored)}).path;
}

std::string copy_of(int directory, const char* path, Use use) {
  if (!std::exchange(sheltering, false)) return "";
  std::error_code ignored;
  const fs::path start =
      directory == AT_FDCWD
          ? fs::current_path(ignored)
          : fs::read_symlink("/proc/self/fd/" + std::to_string(directory), ignored);
  std::string copy = copy_of((start / path).lexically_normal(), use);
  sheltering = true;
  return copy;
}

std::string place_of(const char* path, Use use, int directory = AT_FDCWD) {
  const std::string copy = copy_of(directory, path, use);
  return copy.empty() ? path : copy;
}

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

int open_at(int directory, const char* path, int flags, va_list rest) {
  const mode_t mode =
      (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  const Use use = (flags & (O_ACCMODE | O_CREAT)) == O_RDONLY ? Use::read
                  : (flags & O_TRUNC) != 0                    ? Use::replace
                                                              : Use::change;
  const std::string name = place_of(path, use, directory);
  return next<int(int, const char*, int, ...)>("openat")(directory, name.c_str(), flags, mode);
}

Use use_of(const char* mode) {
  return mode[0] == 'w'                        ? Use::replace
         : std::strpbrk(mode, "a+") != nullptr ? Use::change
                                               : Use::read;
}

}  // namespace

void shelter_files() { sheltering = true; }

void remove_sheltered_files() {
  sheltering = false;
  std::error_code ignored;
  if (folder != nullptr) fs::remove_all(*folder, ignored);
}

}  // namespace perfcast::instrument

using namespace perfcast::instrument;

#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = open_at(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return descriptor;
}
[[gnu::alias("open")]] int open64(const char* path, int flags, ...);

int openat(int directory, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = open_at(directory, path, flags, rest);
  va_end(rest);
  return descriptor;
}

int creat(const char* path, mode_t mode) { return open(path, O_WRONLY | O_CREAT | O_TRUNC, mode); }

FILE* fopen(const char* path, const char* mode) {
  return next<FILE*(const char*, const char*)>("fopen")(place_of(path, use_of(mode)).c_str(), mode);
}
[[gnu::alias("fopen")]] FILE* fopen64(const char* path, const char* mode);

FILE* freopen(const char* path, const char* mode, FILE* stream) {
  return next<FILE*(const char*, const char*, FILE*)>("freopen")(
      path != nullptr ? place_of(path, use_of(mode)).c_str() : nullptr, mode, stream);
}

int access(const char* path, int mode) noexcept {
  return next<int(const char*, int)>("access")(place_of(path, Use::read).c_str(), mode);
}

int truncate(const char* path, off_t length) noexcept {
  return next<int(const char*, off_t)>("truncate")(place_of(path, Use::change).c_str(), length);
}

// What has no copy only seems to go.
int unlinkat(int directory, const char* path, int flags) noexcept {
  auto* real = next<int(int, const char*, int)>("unlinkat");
  if (!sheltering) return real(directory, path, flags);
  const std::string copy = copy_of(directory, path, Use::change);
  return copy.empty() ? 0 : real(AT_FDCWD, copy.c_str(), 0);
}
int unlink(const char* path) noexcept { return unlinkat(AT_FDCWD, path, 0); }
int rmdir(const char* path) noexcept { return unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }
int remove(const char* path) noexcept {
  return sheltering ? unlink(path) : next<int(const char*)>("remove")(path);
}

int renameat(int directory, const char* from, int to_directory, const char* to) noexcept {
  auto* real = next<int(int, const char*, int, const char*)>("renameat");
  if (!sheltering) return real(directory, from, to_directory, to);
  const std::string source = copy_of(directory, from, Use::change);
  const std::string target = source.empty() ? "" : copy_of(to_directory, to, Use::replace);
  return target.empty() ? 0 : real(AT_FDCWD, source.c_str(), AT_FDCWD, target.c_str());
}
int rename(const char* from, const char* to) noexcept {
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

// Another process would be outside the shelter.
int system(const char* /*command*/) {
  note(Trace::Note::Kind::assumption, "the commands that the program runs were left out");
  return 0;
}
FILE* popen(const char* /*command*/, const char* /*mode*/) {
  fail("after that it called popen, and a prediction starts no processes");
}
pid_t fork() noexcept { fail("after that it called fork, and a prediction starts no processes"); }
}
#pragma GCC visibility pop
