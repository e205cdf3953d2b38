#include "cpuside/cache/runtime/threads.h"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "cpuside/cache/runtime/mappings.h"

// Null in a program without OpenMP.
extern "C" [[gnu::weak, gnu::visibility("default")]] int omp_get_level();

namespace perfcast::cache::runtime {
namespace {

using format::Op;
using format::Role;

enum class Stage : uint8_t { before, starting, started };
std::atomic<Stage> stage = Stage::before;
pid_t process_id;
pthread_key_t exit_key;
std::atomic<Thread*> latest_thread;
std::atomic<Thread*> forking_thread;  // one that is in a parallel region
std::atomic<bool> scope_entered;
std::atomic<bool> outside_regions;
std::atomic<uint64_t> thread_count;
Table<Thread*> by_handle;  // the latest thread with each pthread_t

thread_local Thread* self_thread;
// Set while the thread is in the run-time library, which a signal handler must not enter again.
thread_local bool busy;

class ReentryGuard {
 public:
  ReentryGuard() {
    busy = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  ~ReentryGuard() {
    leave_discard_buffer();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    busy = false;
  }

 private:
  KeepErrno keep_;
};

template <class Action>
void with_lock(Thread& thread, const Action& action) {
  if (!thread.lock.lock_if_alive()) return stop_recording("stop", "a thread", EDEADLK);
  action();
  thread.lock.unlock();
}

// Needs the thread's lock.
void mark(Thread& thread, Op op, uint64_t value = 0) {
  if (thread.recorder == nullptr) return;
  thread.recorder->drain();
  thread.recorder->encoder().mark(op, value);
}

bool is_inside(const Thread& thread) { return thread.inherits_scope || thread.scopes > 0; }

Thread* new_thread(Role role, Thread* creator, Thread* master) {
  const GlobalLock lock;
  auto* thread = permanent_new<Thread>();
  if (thread == nullptr) return nullptr;
  thread->fact = {thread_count++, role};
  thread->creator = creator;
  thread->master = master;
  if (creator != nullptr) {
    Thread* before = creator->joined;
    thread->key_number = before != nullptr ? before->key_number : ++creator->keys_given;
    if (before != nullptr) creator->joined = before->next_joined;
    thread->key = hash_words({creator->key, thread->key_number});
    thread->fact.parent = creator->fact.id;
    thread->fact.ordinal = creator->children++;
    thread->fact.batch = creator->batch;
    thread->inherits_scope = is_inside(*creator);
  } else {
    thread->key = thread->fact.ordinal = thread->fact.id;
  }
  thread->earlier = latest_thread;
  latest_thread = thread;
  return thread;
}

void register_thread(Thread& thread) {
  if (Thread* master = thread.master) {
    with_lock(*master, [&] {
      thread.fact.parent = master->fact.id;
      thread.fact.batch = thread.region = master->region + (master->forks == 0 ? 1 : 0);
      thread.inherits_scope = is_inside(*master);
      thread.next_worker = master->workers;
      master->workers = &thread;
    });
  }
  add_fact({.kind = format::FactKind::thread, .thread = thread.fact});
}

void begin_thread(Thread& thread) {
  self_thread = &thread;
  ::pthread_setspecific(exit_key, &thread);
  with_lock(thread, [&] {
    thread.recorder = Recorder::create(thread.fact.id, is_inside(thread));
    if (thread.recorder != nullptr && thread.master != nullptr) {
      thread.recorder->encoder().await(thread.region);
    }
  });
}

// For a thread that is running already.
void adopt_thread(Role role, Thread* master) {
  Thread* thread = new_thread(role, nullptr, master);
  if (thread == nullptr) return;
  register_thread(*thread);
  begin_thread(*thread);
}

void end_thread(void* value) {
  Thread& thread = *static_cast<Thread*>(value);
  // The app's own destructors run in the first rounds, and a sanitizer's in the fourth.
  if (++thread.exit_rounds < 3) {
    ::pthread_setspecific(exit_key, &thread);
    return;
  }
  if (busy || !recording()) return;
  const ReentryGuard guard;
  with_lock(thread, [&] {
    if (thread.recorder == nullptr) return;
    thread.recorder->drain();
    thread.recorder->encoder().flush();
    thread.recorder->destroy();
    thread.recorder = nullptr;
  });
  if (thread.master == nullptr) return;
  with_lock(*thread.master, [&] {
    Thread** link = &thread.master->workers;
    while (*link != nullptr && *link != &thread) link = &(*link)->next_worker;
    if (*link != nullptr) *link = thread.next_worker;
  });
}

void* run_thread(void* value) {
  Thread& thread = *static_cast<Thread*>(value);
  {
    const ReentryGuard guard;
    // The thread's descriptor is at the top of the mapping that holds its stack.
    const uint64_t top = round_up(::pthread_self() + 1, page_bytes);
    if (thread.stack_bytes != 0) {
      add_mapping({format::Area::stack, thread.key, thread.stack_bytes, top - thread.stack_bytes},
                  top);
    }
    begin_thread(thread);
    const GlobalLock lock;
    thread.previous_owner = std::exchange(by_handle[::pthread_self()], &thread);
  }
  return thread.start(thread.argument);
}

size_t stack_bytes_for(const pthread_attr_t* attributes) {
  pthread_attr_t defaults;
  ::pthread_attr_init(&defaults);
  if (attributes == nullptr) attributes = &defaults;
  void* own = nullptr;
  size_t bytes = 0;
  ::pthread_attr_getstack(attributes, &own, &bytes);
  // glibc keeps the top of the stack, which is null unless the app set it.
  if (address_of(own) + bytes != 0) return 0;
  ::pthread_attr_getstacksize(attributes, &bytes);
  return bytes & ~(page_bytes - 1);
}

bool is_openmp_worker(const Thread& creator, ThreadStart start) {
  Dl_info code{};
  // In a static program the only clue is that the creator is entering a parallel region.
  if (::dladdr(reinterpret_cast<void*>(start), &code) == 0) return creator.forks > 0;
  const std::string_view name = ::basename(code.dli_fname);
  if (name.starts_with("libgomp") || name.starts_with("libomp") || name.starts_with("libiomp")) {
    return true;
  }
  // The OpenMP run-time may have been linked statically.
  Dl_info runtime{};
  return creator.forks > 0 && omp_get_level != nullptr &&
         ::dladdr(reinterpret_cast<void*>(&omp_get_level), &runtime) != 0 &&
         runtime.dli_fbase == code.dli_fbase;
}

// Moves the idle workers on to a parallel region. Needs the master's lock.
void advance_workers(Thread& master, uint64_t region, bool at_fork) {
  for (Thread* worker = master.workers; worker != nullptr; worker = worker->next_worker) {
    with_lock(*worker, [&] {
      worker->region = region;
      worker->inherits_scope = is_inside(master);
      Recorder* recorder = worker->recorder;
      if (recorder == nullptr) return;
      recorder->drain_and_set(is_inside(*worker));
      if (at_fork && recorder->encoder().has_begun_region()) outside_regions = true;
      recorder->encoder().await(region);
    });
  }
}

// Only the forking thread lives on, as the first thread of a new process.
void restart_in_child() {
  process_id = ::getpid();
  restart_output();
  forget_announcements();
  latest_thread = forking_thread = nullptr;
  thread_count = interruptions = 0;
  outside_regions = false;
  by_handle = {};
  const Thread* before = self_thread;
  Thread* thread = recording() && !busy ? new_thread(Role::first, nullptr, nullptr) : nullptr;
  if (thread == nullptr) {
    is_recording = false;
  } else {
    const ReentryGuard guard;
    if (before != nullptr) {
      thread->key = before->key;
      thread->scopes = before->scopes;
      thread->inherits_scope = before->inherits_scope;
      thread->allocation = before->allocation;
      if (before->recorder != nullptr) before->recorder->destroy();
    }
    register_thread(*thread);
    begin_thread(*thread);
  }
  GlobalLock::release();
}

void start_process() {
  begin_output();
  if (!recording()) return;
  process_id = ::getpid();
  if (const int error = ::pthread_key_create(&exit_key, end_thread)) {
    return stop_recording("watch", "threads", error);
  }
  ::pthread_atfork(GlobalLock::acquire, GlobalLock::release, restart_in_child);
#if defined(__x86_64__)
  __builtin_cpu_init();
#endif
  begin_mappings();
  // A library that links our archive must stay loaded for these handlers, as our own .so does.
  Dl_info self{};
  if (::dladdr(reinterpret_cast<void*>(&start_process), &self) != 0 &&
      std::strcmp(self.dli_fname, program_invocation_name) != 0 &&
      std::strstr(self.dli_fname, "libperfcast-cache.so") == nullptr) {
    // Calling dlopen by name would make the linker warn about a static program.
    const auto open = reinterpret_cast<decltype(&::dlopen)>(::dlsym(RTLD_DEFAULT, "dlopen"));
    if (open != nullptr) open(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  adopt_thread(Role::first, nullptr);
}

// A handler that is added during exit runs after every library's destructors.
[[gnu::destructor]] void on_unload() {
  if (recording() && ::on_exit([](int, void*) { finish_process(); }, nullptr) != 0) {
    finish_process();
  }
}

}  // namespace

Thread* thread_if_recording() {
  if (!recording() || busy) return nullptr;
  if (self_thread != nullptr) return self_thread;
  if (stage != Stage::started) return nullptr;
  // It was not made by our pthread_create.
  const ReentryGuard guard;
  Thread* master =
      omp_get_level == nullptr || omp_get_level() > 0 ? forking_thread.load() : nullptr;
  adopt_thread(master != nullptr ? Role::worker : Role::unknown_creator, master);
  return self_thread;
}

Thread* current_thread() {
  if (stage != Stage::started && !busy) {
    const ReentryGuard guard;
    Stage expected = Stage::before;
    if (stage.compare_exchange_strong(expected, Stage::starting)) {
      start_process();
      stage = Stage::started;
    }
    while (stage != Stage::started) ::sched_yield();
  }
  return thread_if_recording();
}

perfcast_word* refill_buffer() {
  Thread* thread = current_thread();
  if (thread == nullptr || thread->recorder == nullptr) {
    if (busy && recording()) ++interruptions;
    return discard_buffer();
  }
  const ReentryGuard guard;
  if (perfcast_next != nullptr && !has_output()) open_output();
  thread->lock.lock();
  perfcast_word* next = thread->recorder->refill();
  thread->lock.unlock();
  return next;
}

void drain(Thread& self) {
  const ReentryGuard guard;
  with_lock(self, [&] {
    if (self.recorder != nullptr) self.recorder->drain();
  });
}

void begin_scope(Thread& self) {
  if (!scope_entered.load(std::memory_order_relaxed)) scope_entered = true;
  ++self.scopes;
  if (self.recorder != nullptr && !self.recorder->is_inside()) self.recorder->enter();
}

void end_scope(Thread& self) {
  if (self.scopes > 0) --self.scopes;
  if (self.recorder != nullptr && self.recorder->is_inside() && !is_inside(self)) {
    self.recorder->leave();
  }
}

void mark_barrier(Thread& self) {
  const ReentryGuard guard;
  with_lock(self, [&] { mark(self, Op::barrier); });
}

// A nested region is part of the one around it.
void fork_region(Thread& self) {
  const ReentryGuard guard;
  with_lock(self, [&] {
    if (++self.forks > 1 || self.master != nullptr) return;
    forking_thread = &self;
    ++self.batch;
    mark(self, Op::fork);
    advance_workers(self, ++self.region, true);
  });
}

void join_region(Thread& self) {
  const ReentryGuard guard;
  with_lock(self, [&] {
    if (self.forks == 0) return;
    if (--self.forks > 0 || self.master != nullptr) return;
    forking_thread = nullptr;
    mark(self, Op::merge);
    advance_workers(self, self.region + 1, false);
  });
}

int create_thread(Thread& self, decltype(&::pthread_create) create, pthread_t* handle,
                  const pthread_attr_t* attributes, ThreadStart start, void* argument) {
  Thread* thread = nullptr;
  {
    const ReentryGuard guard;
    Thread* master = self.master != nullptr ? self.master : &self;
    thread = is_openmp_worker(self, start) ? new_thread(Role::worker, &self, master)
                                           : new_thread(Role::created, &self, nullptr);
    if (thread != nullptr) {
      thread->start = start;
      thread->argument = argument;
      thread->stack_bytes = stack_bytes_for(attributes);
      register_thread(*thread);
    }
    if (thread != nullptr && thread->master == nullptr) {
      with_lock(self, [&] { mark(self, Op::create, thread->fact.id); });
    }
  }
  if (thread == nullptr) return create(handle, attributes, start, argument);
  return create(handle, attributes, run_thread, thread);
}

int join_thread(Thread& self, int (*join)(pthread_t, void**), pthread_t handle, void** result) {
  // Once the thread is joined, a later one may get its handle at any moment.
  const uint64_t earlier_threads = thread_count;
  const int error = join(handle, result);
  if (error != 0 || !recording()) return error;
  const ReentryGuard guard;
  Thread* thread = nullptr;
  {
    const GlobalLock lock;
    thread = by_handle[handle];
    while (thread != nullptr && thread->fact.id >= earlier_threads) thread = thread->previous_owner;
    if (thread == nullptr || thread->is_joined || thread->master != nullptr) return 0;
    thread->is_joined = true;
    thread->next_joined = thread->creator->joined;
    thread->creator->joined = thread;
  }
  ++self.batch;
  with_lock(self, [&] { mark(self, Op::join, thread->fact.id); });
  return 0;
}

void after_fork(bool in_child) {
  const KeepErrno keep;
  in_child ? restart_in_child() : GlobalLock::release();
}

void finish_process() {
  if (!recording() || busy || process_id != ::getpid()) return;
  const ReentryGuard guard;
  format::End end{.entered = scope_entered ? 1U : 0U};
  for (Thread* thread = latest_thread; thread != nullptr; thread = thread->earlier) {
    with_lock(*thread, [&] {
      if (thread->recorder == nullptr) return;
      Encoder& encoder = thread->recorder->encoder();
      thread->recorder->drain();
      encoder.flush();
      if (thread == self_thread || !encoder.has_activity()) return;
      if (thread->master == nullptr) {
        ++end.running;
      } else if (encoder.has_begun_region()) {
        ++(thread->master->forks > 0 ? end.running : end.outside_regions);
      }
    });
  }
  const GlobalLock lock;
  // A forked child that made no access leaves no file.
  if (has_output()) {
    announce_growth();
    end.interrupted = interruptions;
    end.outside_regions += outside_regions ? 1 : 0;
    end_output(end);
  }
  is_recording = false;
}

}  // namespace perfcast::cache::runtime
