// The functions of libc that the run-time library interposes. Each passes the call on, and
// is weak, so that an app's own definition wins. exports.txt lists them too.
//
// A static link has no next definition. For it this file is compiled with PERFCAST_WRAPS, and the
// functions are then renamed for the linker's --wrap.
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "cpuside/cache/runtime/mappings.h"
#include "cpuside/cache/runtime/side_heap.h"
#include "cpuside/cache/runtime/threads.h"

using namespace perfcast::cache::runtime;

extern "C" int __libc_start_main(int (*)(int, char**, char**), int, char**, void (*)(), void (*)(),
                                 void (*)(), void*);

#ifdef PERFCAST_WRAPS
#define REAL(name) extern "C" decltype(name) __real_##name
extern "C" decltype(malloc) __libc_malloc [[gnu::weak]];
// clang-format off
REAL(__libc_start_main); REAL(_exit); REAL(aligned_alloc); REAL(calloc); REAL(free); REAL(malloc);
REAL(memalign); REAL(mmap); REAL(munmap); REAL(posix_memalign); REAL(pthread_barrier_wait);
REAL(pthread_create); REAL(pthread_join); REAL(realloc); REAL(valloc); REAL(_Fork); REAL(clone);
// clang-format on
#endif

namespace {

#ifdef PERFCAST_WRAPS

#define NEXT(name) (&__real_##name)
constexpr bool is_static = true;

Allocator allocator_in_use() {
  // Volatile, because the compiler assumes that two functions have different addresses.
  const volatile auto glibc = &__libc_malloc;
  return NEXT(malloc) == glibc ? Allocator::glibc : Allocator::other;
}

#else

constexpr bool is_static = false;
thread_local bool looking_up;

[[gnu::cold]] void* look_up(const char* name) {
  if (looking_up) return nullptr;
  const KeepErrno keep;
  looking_up = true;
  void* function = ::dlsym(RTLD_NEXT, name);
  looking_up = false;
  if (function == nullptr) {
    say(
        {"this program is static, so it needs libperfcast-cache-static.a; link it with `perfcast "
         "cc`"});
    ::syscall(SYS_exit_group, 1);
  }
  return function;
}

// The definition after ours. Null only for a call from inside dlsym.
#define NEXT(name)                                              \
  ([] {                                                         \
    static std::atomic<void*> known;                            \
    void* function = known.load(std::memory_order_relaxed);     \
    if (function == nullptr) known = function = look_up(#name); \
    return reinterpret_cast<decltype(&(name))>(function);       \
  }())

// Only glibc's blocks have a header that we may read.
Allocator allocator_in_use() {
  static std::atomic<Allocator> known = Allocator::mmap;
  if (known.load(std::memory_order_relaxed) == Allocator::mmap) {
    const KeepErrno keep;
    Dl_info allocator{};
    Dl_info libc{};
    ::dladdr(reinterpret_cast<void*>(NEXT(malloc)), &allocator);
    ::dladdr(::gnu_get_libc_version(), &libc);
    known = allocator.dli_fbase == libc.dli_fbase ? Allocator::glibc : Allocator::other;
  }
  return known.load(std::memory_order_relaxed);
}

#endif

void* allocated(void* block, size_t bytes) {
  if (Thread* self = thread_if_recording())
    note_allocation(*self, block, bytes, allocator_in_use());
  return block;
}

void releasing(const void* block) {
  if (block == nullptr) return;
  if (Thread* self = thread_if_recording()) note_release(*self, block);
}

// `allocate` calls the next definition, which cannot be looked up from inside dlsym.
template <class Allocate>
void* new_block(bool has_next, const void* caller, size_t bytes, const Allocate& allocate) {
  if (!has_next) return side_block(bytes);
  void* aside = !is_static && is_for_preloaded_recorder(caller) ? side_block(bytes) : nullptr;
  return aside != nullptr ? aside : allocated(allocate(), bytes);
}

}  // namespace

#define INTERPOSED extern "C" [[gnu::weak, gnu::visibility("default")]]

INTERPOSED void* malloc(size_t bytes) noexcept {
  const auto next = NEXT(malloc);
  return new_block(next != nullptr, __builtin_return_address(0), bytes,
                   [&] { return next(bytes); });
}

INTERPOSED void* calloc(size_t count, size_t size) noexcept {
  const auto next = NEXT(calloc);
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) bytes = SIZE_MAX;
  return new_block(next != nullptr, __builtin_return_address(0), bytes,
                   [&] { return next(count, size); });
}

INTERPOSED void free(void* block) noexcept {
  if (side_bytes_from(block) != 0) return;
  releasing(block);
  if (const auto next = NEXT(free)) next(block);
}

INTERPOSED void* realloc(void* block, size_t bytes) noexcept {
  const auto next = NEXT(realloc);
  const size_t readable = side_bytes_from(block);
  if (block != nullptr && readable == 0) {
    releasing(block);
    return next != nullptr ? allocated(next(block, bytes), bytes) : nullptr;
  }
  void* fresh = new_block(next != nullptr, __builtin_return_address(0), bytes,
                          [&] { return next(nullptr, bytes); });
  if (fresh != nullptr && block != nullptr) std::memmove(fresh, block, std::min(bytes, readable));
  return fresh;
}

INTERPOSED void* memalign(size_t alignment, size_t bytes) noexcept {
  return allocated(NEXT(memalign)(alignment, bytes), bytes);
}

INTERPOSED void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return allocated(NEXT(aligned_alloc)(alignment, bytes), bytes);
}

INTERPOSED void* valloc(size_t bytes) noexcept { return allocated(NEXT(valloc)(bytes), bytes); }

INTERPOSED int posix_memalign(void** block, size_t alignment, size_t bytes) noexcept {
  const int error = NEXT(posix_memalign)(block, alignment, bytes);
  allocated(error == 0 ? *block : nullptr, bytes);
  return error;
}

INTERPOSED void* mmap(void* wanted, size_t bytes, int protection, int flags, int file,
                      off_t offset) noexcept {
  const auto next = NEXT(mmap);
  void* pages = next != nullptr
                    ? next(wanted, bytes, protection, flags, file, offset)
                    : reinterpret_cast<void*>(  // NOLINT(performance-no-int-to-ptr)
                          ::syscall(SYS_mmap, wanted, bytes, protection, flags, file, offset));
  if (pages == MAP_FAILED) return pages;
  if (Thread* self = thread_if_recording()) note_allocation(*self, pages, bytes, Allocator::mmap);
  return pages;
}

INTERPOSED void* mmap64(void* wanted, size_t bytes, int protection, int flags, int file,
                        off64_t offset) noexcept __attribute__((alias("mmap")));

INTERPOSED int munmap(void* pages, size_t bytes) noexcept {
  releasing(pages);
  const auto next = NEXT(munmap);
  return next != nullptr ? next(pages, bytes) : ::syscall(SYS_munmap, pages, bytes);
}

INTERPOSED int pthread_create(pthread_t* handle, const pthread_attr_t* attributes,
                              void* (*start)(void*), void* argument) noexcept {
  const auto next = NEXT(pthread_create);
  Thread* self = thread_if_recording();
  return self != nullptr ? create_thread(*self, next, handle, attributes, start, argument)
                         : next(handle, attributes, start, argument);
}

INTERPOSED int pthread_join(pthread_t handle, void** result) {
  const auto next = NEXT(pthread_join);
  Thread* self = thread_if_recording();
  return self != nullptr ? join_thread(*self, next, handle, result) : next(handle, result);
}

// glibc's C11 threads bypass the two above. The casts work as int and void* share a register.
INTERPOSED int thrd_create(thrd_t* handle, thrd_start_t start, void* argument) {
  const int error =
      pthread_create(handle, nullptr,
                     reinterpret_cast<ThreadStart>(reinterpret_cast<void (*)()>(start)), argument);
  return error == 0 ? thrd_success : error == ENOMEM ? thrd_nomem : thrd_error;
}

INTERPOSED int thrd_join(thrd_t handle, int* result) {
  void* returned = nullptr;
  if (pthread_join(handle, &returned) != 0) return thrd_error;
  if (result != nullptr) *result = static_cast<int>(address_of(returned));
  return thrd_success;
}

INTERPOSED pid_t _Fork() noexcept {
  const auto next = NEXT(_Fork);
  if (thread_if_recording() == nullptr) return next();
  GlobalLock::acquire();
  const pid_t child = next();
  after_fork(child == 0);
  return child;
}

INTERPOSED int clone(int (*start)(void*), void* stack, int flags, void* argument, ...) noexcept {
  va_list more;
  va_start(more, argument);
  auto* parent_id = va_arg(more, pid_t*);
  void* storage = va_arg(more, void*);
  auto* child_id = va_arg(more, pid_t*);
  va_end(more);
  const auto next = NEXT(clone);
  const bool records = thread_if_recording() != nullptr;
  if (!records || (flags & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS)) != 0) {
    // The parent of a vfork is suspended, so the child can safely use its buffer.
    if (records && (flags & (CLONE_VM | CLONE_VFORK)) != (CLONE_VM | CLONE_VFORK))
      add_fact({.kind = format::FactKind::shared_memory});
    return next(start, stack, flags, argument, parent_id, storage, child_id);
  }
  struct Child {
    int (*start)(void*);
    void* argument;
  } child{start, argument};
  const auto run = [](void* copy) {
    after_fork(true);
    const int status = static_cast<Child*>(copy)->start(static_cast<Child*>(copy)->argument);
    finish_process();
    return status;
  };
  GlobalLock::acquire();
  const int id = next(run, stack, flags, &child, parent_id, storage, child_id);
  after_fork(false);
  return id;
}

INTERPOSED int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  if (Thread* self = thread_if_recording()) mark_barrier(*self);
  return NEXT(pthread_barrier_wait)(barrier);
}

// Forked workers commonly end this way.
INTERPOSED void _exit(int status) {
  finish_process();
  if (const auto next = NEXT(_exit)) next(status);
  for (;;) ::syscall(SYS_exit_group, status);
}

INTERPOSED void _Exit(int status) noexcept { _exit(status); }

// Moves the stack to a page boundary. Subtracting its random offset afterwards would not do, since
// the compiler aligns some frames to more than 16 bytes.
INTERPOSED int __libc_start_main(int (*main)(int, char**, char**), int count, char** arguments,
                                 void (*init)(), void (*fini)(), void (*loader_fini)(),
                                 void* stack_end) {
  const auto next = NEXT(__libc_start_main);
  end_library_start_up();
  size_t padding = 0;
  // In a static program nothing of libc works yet.
  if (is_static || std::getenv("PERFCAST_OUTPUT") != nullptr) {
    const uint64_t frame = address_of(__builtin_frame_address(0));
    padding = frame % page_bytes;
    set_stack_anchor(frame - padding);
  }
  void* room = __builtin_alloca(padding);
  asm volatile("" : : "r"(room) : "memory");
  const int status = next(main, count, arguments, init, fini, loader_fini, stack_end);
  asm volatile("" : : "r"(room) : "memory");
  return status;
}
