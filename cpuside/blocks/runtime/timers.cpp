// A preloaded library that gives each thread a timer on its own processor time, and logs where the
// timer's signal finds it. The app can neither block that signal nor take its handler away: the
// first would hand it to sigwait, and the second would let it kill the app.
#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <iterator>

#include "cpuside/blocks/runtime/format.h"
#include "cpuside/blocks/runtime/log.h"

// The function that we wrap, found lazily: another library's constructor may run before ours.
#define NEXT(name)                                            \
  ([] {                                                       \
    static std::atomic<void*> found;                          \
    if (found == nullptr) found = dlsym(RTLD_NEXT, #name);    \
    return reinterpret_cast<decltype(&::name)>(found.load()); \
  }())

namespace perfcast::blocks::sampler {
namespace {

struct Thread {
  timer_t timer;
  bool has_timer;
  uint64_t stack_start;
  uint64_t stack_end;
  uint64_t accounted;  // nanoseconds of its processor time that samples stand for
  std::atomic<uint64_t>* unsampled;
};
thread_local Thread self;

// A timer fires only at a kernel tick, which a short thread may never meet. So what a thread has
// used since its last sample goes to the next sample of a thread with the same start routine.
std::atomic<uint64_t> unsampled_by_routine[1021];

uint64_t processor_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000'000UL + now.tv_nsec;
}

int timer_signal;  // 0 while there is no sampling
uint64_t period;
uint64_t most_depth;
pthread_key_t thread_end;
struct sigaction apps_action;  // what the app believes the signal does

struct Registers {
  uint64_t instruction;
  uint64_t stack;
  uint64_t frame;
};

Registers registers_of(const mcontext_t& context) {
#if defined(__aarch64__)
  return {context.pc, context.sp, context.regs[29]};
#else
  const auto word = [&](int name) { return static_cast<uint64_t>(context.gregs[name]); };
  return {word(REG_RIP), word(REG_RSP), word(REG_RBP)};
#endif
}

// The frame pointer may hold anything, so only the live part of the thread's own stack is read.
size_t walk(Registers at, uint64_t* stack) {
  size_t depth = 0;
  stack[depth++] = at.instruction;
  if (at.stack < self.stack_start || self.stack_end == 0) return depth;
  while (depth < most_depth && at.frame >= at.stack && at.frame <= self.stack_end - 16 &&
         at.frame % 8 == 0) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it comes from a register
    const auto* frame = reinterpret_cast<const uint64_t*>(at.frame);
    stack[depth++] = frame[1];
    at.stack = at.frame + 16;
    at.frame = frame[0];
  }
  return depth;
}

void pass_to_app(int number, siginfo_t* info, void* context) {
  if (apps_action.sa_handler == SIG_IGN) return;
  if (apps_action.sa_handler == SIG_DFL) {
    NEXT(sigaction)(number, &apps_action, nullptr);
    raise(number);
  } else if ((apps_action.sa_flags & SA_SIGINFO) != 0) {
    apps_action.sa_sigaction(number, info, context);
  } else {
    apps_action.sa_handler(number);
  }
}

void on_signal(int number, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &period)
    return pass_to_app(number, info, context);
  const int apps_errno = errno;
  uint64_t stack[deepest_stack];
  const size_t depth = walk(registers_of(static_cast<ucontext_t*>(context)->uc_mcontext), stack);
  self.accounted -= self.unsampled->exchange(0);  // may wrap, and the difference below wraps back
  const uint64_t periods = (processor_time() - self.accounted) / period;
  self.accounted += periods * period;
  if (periods > 0) log_sample(periods, stack, depth);
  errno = apps_errno;
}

void find_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  void* start = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &start, &size);
  pthread_attr_destroy(&attributes);
  self.stack_start = reinterpret_cast<uint64_t>(start);
  self.stack_end = self.stack_start + size;
}

void start_timer() {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = timer_signal;
  event.sigev_value.sival_ptr = &period;
  event._sigev_un._tid = gettid();
  self.has_timer = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &self.timer) == 0;
  if (!self.has_timer) return;
  const timespec interval{static_cast<time_t>(period / 1'000'000'000),
                          static_cast<long>(period % 1'000'000'000)};
  self.accounted = processor_time();
  const itimerspec setting{
      interval, {.tv_nsec = std::min<long>(period, 50'000)}};  // soon, for a short thread
  timer_settime(self.timer, 0, &setting, nullptr);
}

void start_thread(const void* routine) {
  self.unsampled =
      &unsampled_by_routine[reinterpret_cast<uintptr_t>(routine) % std::size(unsampled_by_routine)];
  if (most_depth > 1) find_stack();
  sigset_t ours;
  sigemptyset(&ours);
  sigaddset(&ours, timer_signal);
  NEXT(pthread_sigmask)(SIG_UNBLOCK, &ours, nullptr);
  pthread_setspecific(thread_end, &self);
  start_timer();
}

void end_thread(void* /*self*/) {
  if (!self.has_timer) return;
  timer_delete(self.timer);
  *self.unsampled += processor_time() - self.accounted;
  self.has_timer = false;
}

uint64_t number_in(const char* variable) {
  const char* text = getenv(variable);
  return text != nullptr ? strtoull(text, nullptr, 10) : 0;
}

void start_process() {
  const char* file = getenv(file_variable);
  period = number_in(period_variable);
  most_depth = number_in(depth_variable);
  if (file == nullptr || period == 0 || most_depth > deepest_stack) return;
  if (pthread_key_create(&thread_end, end_thread) != 0) return;
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  const int number = SIGRTMAX - 5;  // apps take them from either end
  if (NEXT(sigaction)(number, &action, &apps_action) != 0) return;
  timer_signal = number;
  start_log(file);
  pthread_atfork(nullptr, nullptr, [] {
    reset_log_after_fork();
    for (std::atomic<uint64_t>& time : unsampled_by_routine) time = 0;
    start_timer();
  });
  start_thread(nullptr);
}

__attribute__((constructor)) void start_once() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  const int apps_errno = errno;
  pthread_once(&once, start_process);
  errno = apps_errno;
}

struct Start {
  void* (*routine)(void*);
  void* argument;
};

void* run_thread(void* stored) {
  const Start start = *static_cast<Start*>(stored);
  free(stored);
  start_thread(reinterpret_cast<const void*>(start.routine));
  return start.routine(start.argument);
}

bool is_ours(int number) { return timer_signal != 0 && number == timer_signal; }

const sigset_t* without_ours(const sigset_t* set, sigset_t& copy) {
  if (set == nullptr || timer_signal == 0) return set;
  copy = *set;
  sigdelset(&copy, timer_signal);
  return &copy;
}

sighandler_t swap_apps_handler(sighandler_t handler) {
  const sighandler_t before = apps_action.sa_handler;
  apps_action = {};
  apps_action.sa_handler = handler;
  return before;
}

}  // namespace
}  // namespace perfcast::blocks::sampler

using namespace perfcast::blocks::sampler;

#define EXPORTED extern "C" __attribute__((visibility("default")))

EXPORTED int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                            void* (*routine)(void*), void* argument) noexcept {
  start_once();
  auto* start = timer_signal != 0 ? static_cast<Start*>(malloc(sizeof(Start))) : nullptr;
  if (start == nullptr) return NEXT(pthread_create)(thread, attributes, routine, argument);
  *start = {routine, argument};
  const int error = NEXT(pthread_create)(thread, attributes, run_thread, start);
  if (error != 0) free(start);
  return error;
}

// glibc's own does not come through pthread_create. An int is returned where a pointer is.
EXPORTED int thrd_create(thrd_t* thread, thrd_start_t routine, void* argument) {
  const int error = pthread_create(
      thread, nullptr, reinterpret_cast<void* (*)(void*)>(reinterpret_cast<void (*)()>(routine)),
      argument);
  return error == 0 ? thrd_success : error == ENOMEM ? thrd_nomem : thrd_error;
}

// Another library may come to the same addresses. dlopen is left alone, as it searches by caller.
EXPORTED int dlclose(void* library) noexcept {
  const int result = NEXT(dlclose)(library);
  forget_mappings();
  return result;
}

EXPORTED int sigaction(int number, const struct sigaction* action,
                       struct sigaction* before) noexcept {
  if (!is_ours(number)) return NEXT(sigaction)(number, action, before);
  const struct sigaction old = apps_action;
  if (action != nullptr) apps_action = *action;
  if (before != nullptr) *before = old;
  return 0;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler) noexcept {
  return is_ours(number) ? swap_apps_handler(handler) : NEXT(signal)(number, handler);
}

// What `signal` is in strict ISO C.
EXPORTED sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return is_ours(number) ? swap_apps_handler(handler) : NEXT(__sysv_signal)(number, handler);
}

EXPORTED int pthread_sigmask(int how, const sigset_t* set, sigset_t* before) noexcept {
  sigset_t copy;
  return NEXT(pthread_sigmask)(how, without_ours(set, copy), before);
}

EXPORTED int sigprocmask(int how, const sigset_t* set, sigset_t* before) noexcept {
  sigset_t copy;
  return NEXT(sigprocmask)(how, without_ours(set, copy), before);
}
