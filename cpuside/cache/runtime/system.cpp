#include "cpuside/cache/runtime/system.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ctime>

namespace perfcast::cache::runtime {
namespace {

SpinLock global_lock;
thread_local unsigned global_depth;
thread_local sigset_t signals_before;

}  // namespace

std::atomic<bool> is_recording = false;

void say(std::initializer_list<const char*> parts) {
  char line[1024] = "perfcast: ";
  for (const char* part : parts) std::strncat(line, part, sizeof line - 1 - std::strlen(line));
  const size_t length = std::strlen(line);
  line[length] = '\n';
  ::syscall(SYS_write, STDERR_FILENO, line, length + 1);
}

void stop_recording(const char* action, const char* subject, int error) {
  if (!is_recording.exchange(false)) return;
  // strerror will not do, because it may translate the message, and so allocate.
  const char* cause = ::strerrordesc_np(error);
  say({"cannot ", action, " ", subject, ": ", cause != nullptr ? cause : "unknown error",
       "; the app goes on, but its host accesses are no longer recorded"});
}

void* map_pages(size_t bytes) {
  const long pages = ::syscall(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
  if (pages != -1) return reinterpret_cast<void*>(pages);  // NOLINT(performance-no-int-to-ptr)
  stop_recording("get", "memory", errno);
  return nullptr;
}

void unmap_pages(void* pages, size_t bytes) {
  if (pages != nullptr) ::syscall(SYS_munmap, pages, bytes);
}

void* permanent_bytes(size_t bytes) {
  static char* next;
  static size_t left;
  bytes = round_up(bytes, 64);
  if (bytes > left) {
    const size_t more = std::max<size_t>(bytes, 256 << 10);
    next = map_array<char>(more);
    left = next != nullptr ? more : 0;
    if (next == nullptr) return nullptr;
  }
  left -= bytes;
  next += bytes;
  return next - bytes;
}

bool SpinLock::lock_if_alive() {
  if (!held_.exchange(true, std::memory_order_acquire)) return true;
  const time_t deadline = ::time(nullptr) + 10;
  while (held_.exchange(true, std::memory_order_acquire)) {
    if (::time(nullptr) > deadline) return false;
    ::sched_yield();
  }
  return true;
}

void GlobalLock::acquire() {
  if (global_depth == 0) {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &signals_before);
    global_lock.lock();
  }
  ++global_depth;
}

void GlobalLock::release() {
  if (--global_depth > 0) return;
  global_lock.unlock();
  ::pthread_sigmask(SIG_SETMASK, &signals_before, nullptr);
}

uint64_t hash_bytes(const void* bytes, size_t size) { return XXH3_64bits(bytes, size); }

File::File(const char* path, int flags)
    : fd_(::syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666)) {}

File::~File() {
  const KeepErrno keep;
  if (is_open()) ::syscall(SYS_close, fd_);
}

int64_t File::size() const {
  struct stat status{};
  return ::fstat(fd_, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

int64_t File::position() const { return ::syscall(SYS_lseek, fd_, 0L, SEEK_CUR); }

size_t File::read(void* to, size_t bytes) const {
  size_t filled = 0;
  while (filled < bytes) {
    const long got = ::syscall(SYS_read, fd_, static_cast<char*>(to) + filled, bytes - filled);
    if (got == 0 || (got < 0 && errno != EINTR)) break;
    filled += std::max(got, 0L);
  }
  return filled;
}

bool File::append(std::string_view bytes) const {
  if (!is_open()) return false;
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
      size() + bytes.size() > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  while (!bytes.empty()) {
    const long put = ::syscall(SYS_write, fd_, bytes.data(), bytes.size());
    if (put < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max(put, 0L));
  }
  return true;
}

}  // namespace perfcast::cache::runtime
