// System calls are made directly: libc's wrappers may cancel the thread, or be the app's own.
#include "instrument/sampler/log.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "instrument/sampler/format.h"

namespace perfcast::sampler {
namespace {

constexpr size_t most_mappings = 4096;

char path[PATH_MAX];
std::atomic<bool> stale;
std::atomic<bool> locked;  // guards the rest
Mapping known[most_mappings];
size_t known_count;
uint64_t samples_since_reading;
char lines[2 * PATH_MAX];

void append(Kind kind, const void* first, size_t first_size, const void* rest, size_t rest_size) {
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  Header header{static_cast<uint32_t>(getpid()), static_cast<uint16_t>(first_size + rest_size),
                kind};
  const iovec parts[]{{&header, sizeof header},
                      {const_cast<void*>(first), first_size},
                      {const_cast<void*>(rest), rest_size}};
  // Passing a limit on file sizes would kill the app. The margin is for other writers.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  if (limit.rlim_cur == RLIM_INFINITY ||
      static_cast<rlim_t>(syscall(SYS_lseek, file, 0L, SEEK_END)) + (1 << 20) < limit.rlim_cur)
    syscall(SYS_writev, file, parts, 3);
  syscall(SYS_close, file);
}

// "start-end r-xp offset device inode   name"
void log_mapping(char* line) {
  Mapping mapping{};
  mapping.start = strtoull(line, &line, 16);
  mapping.end = strtoull(line + 1, &line, 16);
  if (line[3] != 'x') return;
  mapping.offset = strtoull(line + 6, &line, 16);
  line += strcspn(line, "/[");
  append(Kind::mapping, &mapping, sizeof mapping, line, strlen(line));
  if (known_count < most_mappings) known[known_count++] = mapping;
}

void read_mappings() {
  known_count = samples_since_reading = 0;
  // /proc/self has no map once the main thread has ended.
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  size_t held = 0;
  for (long got; (got = syscall(SYS_read, file, lines + held, sizeof lines - 1 - held)) > 0;) {
    lines[held + got] = '\0';
    char* line = lines;
    for (char* end; (end = strchr(line, '\n')) != nullptr; line = end + 1) {
      *end = '\0';
      log_mapping(line);
    }
    held = strlen(line);
    memmove(lines, line, held);
  }
  syscall(SYS_close, file);
}

bool is_known(uint64_t address) {
  for (size_t i = 0; i < known_count; ++i) {
    if (known[i].start <= address && address < known[i].end) return true;
  }
  return false;
}

}  // namespace

void start_log(const char* file) {
  strncpy(path, file, sizeof path - 1);
  append(Kind::start, nullptr, 0, nullptr, 0);
}

void log_sample(uint64_t periods, const uint64_t* stack, size_t depth) {
  const timespec pause{.tv_nsec = 20'000};
  while (locked.exchange(true)) syscall(SYS_nanosleep, &pause, nullptr);
  // A caller may be no address at all, so the map is not read for each that is unknown.
  ++samples_since_reading;
  if (stale.exchange(false) || !is_known(stack[0]) ||
      (depth > 1 && samples_since_reading > 100 && !is_known(stack[1])))
    read_mappings();
  locked = false;
  append(Kind::sample, &periods, sizeof periods, stack, depth * sizeof *stack);
}

void forget_mappings() { stale = true; }

void reset_log_after_fork() {
  locked = false;
  stale = true;
}

}  // namespace perfcast::sampler
