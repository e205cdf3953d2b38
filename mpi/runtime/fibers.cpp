#undef _FORTIFY_SOURCE  // whose longjmp refuses to change stacks
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "mpi/runtime/world.h"

extern "C" {
char* perfcast_globals = nullptr;
uint8_t perfcast_pruned = 0;
}

namespace perfcast::mpi {
namespace {

constexpr size_t page = 4096;
// A process may have 65,530 mappings, and a guard page costs two.
constexpr uint32_t max_guarded_stacks = 20'000;

Rank* running = nullptr;
std::jmp_buf scheduler;
// A measured rank runs only when no other can, and so in long bursts with its data in the caches.
std::deque<Rank*> unmeasured_queue;
std::deque<Rank*> measured_queue;
// These run only when no other rank can, in the order of their wake-up times and then of arrival.
std::map<std::pair<double, uint64_t>, Rank*> sleepers;

char* reserve(size_t bytes) {
  void* memory = ::mmap(nullptr, std::max(bytes, page), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    abort_run("there is no address space for so many ranks; try fewer, or a lower `ulimit -s`");
  return static_cast<char*>(memory);
}

void copy_globals(char* globals) {
  std::memcpy(globals, perfcast_image, perfcast_image_bytes);
  for (const uint64_t* offset = perfcast_relocations; *offset != UINT64_MAX; ++offset) {
    const char* pointer = nullptr;
    std::memcpy(static_cast<void*>(&pointer), globals + *offset, sizeof pointer);
    pointer = globals + (pointer - perfcast_image);
    std::memcpy(globals + *offset, static_cast<const void*>(&pointer), sizeof pointer);
  }
}

void yield_to_scheduler() {
  const std::tuple libc(errno, optind, optarg, optopt, opterr);
  if (_setjmp(running->context) == 0) _longjmp(scheduler, 1);
  std::tie(errno, optind, optarg, optopt, opterr) = libc;
}

// Only a rank's start needs a ucontext, whose switches cost a system call.
[[gnu::noinline]] void resume(Rank& rank, void (*body)()) {
  if (_setjmp(scheduler) != 0) return;
  if (std::exchange(rank.started, true)) _longjmp(rank.context, 1);
  ucontext_t start{};
  ::getcontext(&start);
  start.uc_stack = {.ss_sp = rank.stack.data(), .ss_size = rank.stack.size()};
  ::makecontext(&start, body, 0);
  ::setcontext(&start);
}

// "ranks 0-3, 7"
std::string list_of(const std::vector<uint32_t>& ids) {
  std::string text = ids.size() == 1 ? "rank " : "ranks ";
  for (size_t i = 0, runs = 0; i < ids.size(); ++i) {
    if (++runs > 12) return text + ", and " + std::to_string(ids.size() - i) + " more";
    const size_t begin = i;
    while (i + 1 < ids.size() && ids[i + 1] == ids[i] + 1) ++i;
    text += (begin > 0 ? ", " : "") + std::to_string(ids[begin]);
    if (i > begin) text += "-" + std::to_string(ids[i]);
  }
  return text;
}

// Allocating is unsafe in a signal handler, but the process is lost anyway.
void report_crash(int signal) {
  if (running != nullptr) {
    abort_run("rank " + std::to_string(running->id) + " crashed (" + ::strsignal(signal) +
              ") after " + site_text(*running) + ". If a real run does not, raise `ulimit -s`" +
              (world().options.prune ? ", or try --no-prune" : ""));
  }
  ::raise(signal);
}

void catch_crashes() {
  constexpr size_t bytes = 1 << 18;
  const stack_t stack{.ss_sp = reserve(bytes), .ss_size = bytes};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = report_crash;
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    ::sigaction(signal, &action, nullptr);
}

}  // namespace

World& world() {
  static auto* one = new World;
  return *one;
}

Rank& self() { return *running; }

void abort_run(const std::string& message, int status) {
  std::fflush(nullptr);
  if (world().on_failure) world().on_failure();
  std::fprintf(stderr, "perfcast: %s\n", message.c_str());
  remove_private_files();
  ::_exit(status);
}

void fail(const std::string& message) {
  abort_run("rank " + std::to_string(self().id) + " of " + std::to_string(world().ranks.size()) +
            ", " + site_text(self()) + ": " + message);
}

void report_deadlock() {
  std::map<std::string, std::vector<uint32_t>> places;
  for (const Rank& rank : world().ranks) {
    places[rank.state == Rank::State::ended     ? "ended"
           : rank.state == Rank::State::waiting ? "waiting in " + site_text(rank)
                                                : "polling in " + site_text(rank)]
        .push_back(rank.id);
  }
  std::string text = "deadlock among " + std::to_string(world().ranks.size()) +
                     " ranks, where a send of " + std::to_string(world().options.eager_bytes) +
                     " bytes or more waits for its receive:";
  for (const auto& [place, ids] : places) text += "\n  " + list_of(ids) + ": " + place;
  abort_run(text);
}

void wake(Rank& rank) {
  if (rank.state == Rank::State::sleeping) {
    sleepers.erase(rank.wake_up);
  } else if (rank.state != Rank::State::waiting) {
    return;
  }
  rank.state = Rank::State::ready;
  (rank.measured ? measured_queue : unmeasured_queue).push_back(&rank);
}

void block() {
  running->state = Rank::State::waiting;
  yield_to_scheduler();
}

bool sleep_until(double time) {
  static uint64_t arrivals = 0;
  if (unmeasured_queue.empty() && measured_queue.empty() &&
      (sleepers.empty() || time < sleepers.begin()->first.first))
    return true;
  running->state = Rank::State::sleeping;
  sleepers.emplace(running->wake_up = {time, arrivals++}, running);
  yield_to_scheduler();
  return std::exchange(running->state, Rank::State::ready) == Rank::State::sleeping;
}

void catch_up() {
  while (!sleep_until(running->clock)) {
  }
}

void end_rank() {
  running->state = Rank::State::ended;
  yield_to_scheduler();
  __builtin_unreachable();
}

void run_ranks(void (*body)()) {
  const Options& options = world().options;
  rlimit limit{};
  ::getrlimit(RLIMIT_STACK, &limit);
  // The odd pages keep the stacks' tops out of each other's cache sets.
  const size_t stack =
      std::clamp<size_t>(limit.rlim_cur, 1 << 20, 1 << 28) / page * page + 3 * page;
  const size_t globals = (perfcast_global_bytes + 255) / 256 * 256;
  char* stacks = reserve(stack * options.ranks);
  char* memory = reserve(globals * options.ranks);
  catch_crashes();
  for (uint32_t id = 0; id < options.ranks; ++id) {
    Rank& rank = world().ranks.emplace_back();
    rank.id = id;
    rank.measured = std::ranges::count(options.measured, id) != 0;
    rank.pruned = options.prune && !rank.measured;
    copy_globals(rank.globals = memory + id * globals);
    if (options.ranks <= max_guarded_stacks) ::mprotect(stacks + id * stack, page, PROT_NONE);
    rank.stack = {stacks + id * stack, stack};
    unmeasured_queue.push_back(&rank);
  }
  while (!unmeasured_queue.empty() || !measured_queue.empty() || !sleepers.empty()) {
    if (std::deque<Rank*>& queue = unmeasured_queue.empty() ? measured_queue : unmeasured_queue;
        queue.empty()) {
      running = sleepers.extract(sleepers.begin()).mapped();
    } else {
      running = queue.front();
      queue.pop_front();
    }
    perfcast_globals = running->globals;
    perfcast_pruned = running->pruned ? 1 : 0;
    enter_process(*running);
    resume(*running, body);
    leave_process(*running);
  }
  running = nullptr;
  if (std::ranges::any_of(world().ranks,
                          [](const Rank& rank) { return rank.state != Rank::State::ended; }))
    report_deadlock();
}

}  // namespace perfcast::mpi
