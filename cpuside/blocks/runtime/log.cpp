// System calls are made directly: libc's wrappers may cancel the thread, or be the app's own.
#include "cpuside/blocks/runtime/log.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <span>

#include "cpuside/blocks/runtime/format.h"

namespace perfcast::blocks::sampler {
namespace {

constexpr size_t most_mappings = 65536;  // Linux's own limit, unless it was raised

char path[PATH_MAX];
std::atomic<bool> stale;
std::atomic<bool> locked;  // guards the rest
struct Known {
  Mapping mapping;
  uint64_t name_hash;
};
// In order of address: those of the last reading of the map, and room for those of the next.
Known lists[2][most_mappings];
std::span<Known> known;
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

const Known* known_at(uint64_t address) {
  const auto found = std::ranges::upper_bound(known, address, {},
                                              [](const Known& one) { return one.mapping.end; });
  return found != known.end() && found->mapping.start <= address ? &*found : nullptr;
}

// "start-end r-xp offset device inode   name"
void log_mapping(char* line, Known* list, size_t& count) {
  Mapping mapping{};
  mapping.start = strtoull(line, &line, 16);
  mapping.end = strtoull(line + 1, &line, 16);
  if (line[3] != 'x') return;
  mapping.offset = strtoull(line + 6, &line, 16);
  line += strcspn(line, "/[");
  Known fresh{mapping, 0};
  for (const char* letter = line; *letter != '\0'; ++letter)
    fresh.name_hash = (fresh.name_hash + *letter) * 0x100000001b3;
  const Known* before = known_at(mapping.start);
  if (before == nullptr || memcmp(before, &fresh, sizeof fresh) != 0)
    append(Kind::mapping, &mapping, sizeof mapping, line, strlen(line));
  if (count < most_mappings) list[count++] = fresh;
}

void read_mappings() {
  samples_since_reading = 0;
  // /proc/self has no map once the main thread has ended.
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  Known* const list = lists[known.data() == lists[0] ? 1 : 0];
  size_t count = 0;
  size_t held = 0;
  for (long got; (got = syscall(SYS_read, file, lines + held, sizeof lines - 1 - held)) > 0;) {
    lines[held + got] = '\0';
    char* line = lines;
    for (char* end; (end = strchr(line, '\n')) != nullptr; line = end + 1) {
      *end = '\0';
      log_mapping(line, list, count);
    }
    held = strlen(line);
    memmove(lines, line, held);
  }
  syscall(SYS_close, file);
  known = {list, count};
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
  if (stale.exchange(false) || known_at(stack[0]) == nullptr ||
      (depth > 1 && samples_since_reading > 100 && known_at(stack[1]) == nullptr))
    read_mappings();
  locked = false;
  append(Kind::sample, &periods, sizeof periods, stack, depth * sizeof *stack);
}

void forget_mappings() { stale = true; }

void reset_log_after_fork() {
  locked = false;
  known = {};
}

}  // namespace perfcast::blocks::sampler
