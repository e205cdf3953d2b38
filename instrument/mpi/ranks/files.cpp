// Keeps a prediction from changing the user's files: a pruned rank would write nonsense into them.
// A file that is opened for writing becomes a copy in a folder of ours, and is read from there too.
// These take the place of libc's functions for the C++ and Fortran libraries as well.

#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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

std::string place_of(const char* path, Use use) {
  static auto& copies = *new std::map<fs::path, std::string>;
  if (!sheltering || path == nullptr) return path != nullptr ? path : "";
  std::error_code ignored;
  const fs::path name = fs::absolute(path, ignored).lexically_normal();
  if (const auto known = copies.find(name); known != copies.end()) return known->second;
  const fs::file_status status = fs::status(name, ignored);
  if (use == Use::read || (fs::exists(status) && !fs::is_regular_file(status))) return path;
  sheltering = false;
  if (folder == nullptr) {
    folder = new std::string(fs::temp_directory_path(ignored) / "perfcast-XXXXXX");
    if (::mkdtemp(folder->data()) == nullptr)
      stop("cannot create " + *std::exchange(folder, nullptr));
    world().trace.notes.push_back(
        {Trace::Note::Kind::not_modelled, "",
         "The files that the program writes went to a temporary folder."});
  }
  const std::string copy = *folder + "/" + std::to_string(copies.size());
  if (use == Use::change) fs::copy_file(name, copy, ignored);
  sheltering = true;
  return copies[name] = copy;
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
  const std::string name = directory == AT_FDCWD ? place_of(path, use) : path;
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

int unlink(const char* path) noexcept {
  return next<int(const char*)>("unlink")(place_of(path, Use::change).c_str());
}

int remove(const char* path) noexcept {
  return next<int(const char*)>("remove")(place_of(path, Use::change).c_str());
}

int rename(const char* from, const char* to) noexcept {
  return next<int(const char*, const char*)>("rename")(place_of(from, Use::change).c_str(),
                                                       place_of(to, Use::replace).c_str());
}
}
#pragma GCC visibility pop
