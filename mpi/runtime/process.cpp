// Keeps for each rank the state that libc keeps for a process. mpi/prune/process.cpp redirects the
// program's calls of NAME to perfcast_NAME.

#include <cxxabi.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <new>

#include "mpi/runtime/world.h"

using namespace perfcast::mpi;

// The state of flang's RANDOM_NUMBER, if the program uses that.
[[gnu::weak]] extern uint64_t fortran_generator asm("_ZN7Fortran7runtime6random9generatorE");
[[gnu::weak]] extern std::array<uint64_t, 2> fortran_next_random asm(
    "_ZN7Fortran7runtime6random9nextValueE");

namespace {

void* track_heap(void* memory, int sign = 1) {
  Process& process = self().process;
  const size_t bytes = ::malloc_usable_size(memory);
  process.heap_bytes += sign * static_cast<int64_t>(bytes);
  if (bytes >= 4096 && self().measured) {
    if (sign > 0) process.large_blocks[memory] = bytes;
    if (sign < 0) process.large_blocks.erase(memory);
  }
  process.peak_heap_bytes = std::max(process.peak_heap_bytes, process.heap_bytes);
  return memory;
}

// The part of its stack that the rank has touched.
uint64_t stack_bytes(const Rank& rank) {
  const size_t page = ::getpagesize();
  std::vector<unsigned char> present(rank.stack.size() / page + 1);
  ::mincore(rank.stack.data(), rank.stack.size(), present.data());
  return page * std::ranges::count_if(present, [](unsigned char bits) { return (bits & 1) != 0; });
}

random_data* generator() {
  Process& process = self().process;
  if (process.random.state == nullptr) {
    ::initstate_r(1, reinterpret_cast<char*>(process.random_state.data()),
                  sizeof process.random_state, &process.random);
  }
  return &process.random;
}

// Calls one of libc's reentrant generators.
template <class State, class Value>
Value draw(int (*next)(State*, Value*), State* state) {
  Value value = 0;
  next(state, &value);
  return value;
}

// Setting these is slow, and ranks seldom differ in them.
void swap_floating_point(Process& process) {
  if (const int rounding = std::fegetround(); rounding != process.rounding)
    std::fesetround(std::exchange(process.rounding, rounding));
  constexpr int faults = FE_ALL_EXCEPT & ~FE_INEXACT;
  if (const int raised = std::fetestexcept(faults); raised != process.raised) {
    std::feclearexcept(faults);
    ::fesetexcept(std::exchange(process.raised, raised));
  }
}

void swap_libraries(Process& process) {
  swap_floating_point(process);
  std::swap(process.exceptions,
            *reinterpret_cast<std::array<uint64_t, 2>*>(abi::__cxa_get_globals()));
  if (&fortran_generator == nullptr) return;
  if (process.fortran_generator == 0) process.fortran_generator = fortran_generator;
  std::swap(process.fortran_generator, fortran_generator);
  std::swap(process.fortran_next_random, fortran_next_random);
}

int first_directory = -1;  // once a rank has left it

void return_to(int directory) {
  if (::fchdir(directory) != 0) abort_run("a rank's working directory can no longer be entered");
}

// Only a measured rank really sleeps, and that time then counts as computation.
bool really_sleeps(double seconds) {
  self().clock += seconds;
  note_sleep(seconds);
  return self().measured;
}

}  // namespace

// As under mpirun, only rank 0 has the standard input.
void perfcast::mpi::enter_process(Rank& rank) {
  static std::FILE* const input = stdin;
  static std::FILE* const no_input = std::fopen("/dev/null", "r");
  stdin = rank.id == 0 ? input : no_input;
  swap_libraries(rank.process);
  if (rank.process.directory >= 0) return_to(rank.process.directory);
}

void perfcast::mpi::leave_process(Rank& rank) {
  swap_libraries(rank.process);
  if (rank.process.directory >= 0) return_to(first_directory);
}

extern "C" {

[[noreturn]] void perfcast_exit(int status) {
  Rank& rank = self();
  if (status != 0) {
    abort_run("rank " + std::to_string(rank.id) + " of " + std::to_string(world().ranks.size()) +
                  " ended with status " + std::to_string(status) + ", after " + site_text(rank),
              status % 256 != 0 ? status : 1);
  }
  while (!rank.process.at_exit.empty()) {
    const auto [function, argument] = rank.process.at_exit.back();
    rank.process.at_exit.pop_back();
    function(argument);
  }
  if (!rank.finalised) fail("it ended there, without MPI_Finalize");
  {
    const CallScope forgets_its_counts("its end");
  }
  world().trace.ranks[rank.id].peak_bytes = perfcast_global_bytes + rank.process.peak_heap_bytes +
                                            (rank.measured ? stack_bytes(rank) : 0);
  end_rank();
}

int perfcast_cxa_atexit(void (*function)(void*), void* argument) {
  self().process.at_exit.emplace_back(function, argument);
  return 0;
}
int perfcast_atexit(void (*function)(void*)) { return perfcast_cxa_atexit(function, nullptr); }

void perfcast_fortran_end() {}
[[noreturn]] void perfcast_fortran_stop(int status, bool error) {
  perfcast_exit(error && status == 0 ? 1 : status);
}
[[noreturn]] void perfcast_fortran_stop_text(const char* text, size_t length, bool error) {
  if (error || !self().finalised)
    fail("after this call it stopped with '" + std::string(text, length) + "'");
  perfcast_exit(0);
}
// Units other than the standard three get numbers of their own in each rank.
int perfcast_fortran_unit(int unit) {
  static std::map<std::pair<uint32_t, int>, int> units;
  if (unit <= 0 || unit == 5 || unit == 6 || self().id == 0) return unit;
  return units.try_emplace({self().id, unit}, (1 << 24) + units.size()).first->second;
}

struct FortranText {
  const char* letters;
  size_t length;
};
// flang lets only one unit have a path, so each rank spells it in its own way, with "./" and ".//".
FortranText perfcast_fortran_file(const char* path, size_t length) {
  static std::string spelling;
  spelling = length > 0 && path[0] == '/' ? "/" : "";
  for (uint32_t bits = self().id; bits != 0; bits /= 2) spelling += bits % 2 != 0 ? "./" : ".//";
  spelling.append(path, length);
  return {spelling.data(), spelling.size()};
}

void* perfcast_malloc(size_t bytes) { return track_heap(std::malloc(bytes)); }
// Whole pages are given back rather than cleared, so that a pruned rank never touches them.
void* perfcast_calloc(size_t count, size_t size) {
  const size_t page = ::getpagesize();
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes < 16 * page)
    return track_heap(std::calloc(count, size));
  char* memory = static_cast<char*>(track_heap(std::malloc(bytes)));
  if (memory == nullptr) return nullptr;
  const size_t head = -reinterpret_cast<uintptr_t>(memory) % page;
  const size_t whole = (bytes - head) / page * page;
  std::memset(memory, 0, head);
  std::memset(memory + head + whole, 0, bytes - head - whole);
  if (::madvise(memory + head, whole, MADV_DONTNEED) != 0) std::memset(memory + head, 0, whole);
  return memory;
}
void* perfcast_realloc(void* memory, size_t bytes) {
  return track_heap(std::realloc(track_heap(memory, -1), bytes));
}
void* perfcast_aligned_alloc(size_t alignment, size_t bytes) {
  return track_heap(std::aligned_alloc(alignment, bytes));
}
int perfcast_posix_memalign(void** memory, size_t alignment, size_t bytes) {
  const int error = ::posix_memalign(memory, alignment, bytes);
  if (error == 0) track_heap(*memory);
  return error;
}
void perfcast_free(void* memory) { std::free(track_heap(memory, -1)); }
void* perfcast_new(size_t bytes) { return track_heap(::operator new(bytes)); }
// flang's descriptors begin with the address of their data. These go around its run-time's calls.
void perfcast_fortran_allocated(void** descriptor) { track_heap(*descriptor); }
void perfcast_fortran_deallocating(void** descriptor) { track_heap(*descriptor, -1); }

long perfcast_random() { return draw(::random_r, generator()); }
int perfcast_rand() { return static_cast<int>(perfcast_random()); }
void perfcast_srand(unsigned seed) { ::srandom_r(seed, generator()); }
void perfcast_srand48(long seed) { ::srand48_r(seed, &self().process.drand); }
double perfcast_drand48() { return draw(::drand48_r, &self().process.drand); }
long perfcast_lrand48() { return draw(::lrand48_r, &self().process.drand); }
long perfcast_mrand48() { return draw(::mrand48_r, &self().process.drand); }
unsigned short* perfcast_seed48(unsigned short* seed) {
  ::seed48_r(seed, &self().process.drand);
  return self().process.drand.__old_x;
}

char* perfcast_strtok(char* text, const char* separators) {
  return ::strtok_r(text, separators, &self().process.token);
}

int perfcast_chdir(const char* path) {
  const auto here = [] { return ::open(".", O_PATH | O_CLOEXEC); };
  if (first_directory < 0) first_directory = here();
  if (::chdir(path) != 0) return -1;
  if (const int old = std::exchange(self().process.directory, here()); old >= 0) ::close(old);
  if (self().process.directory < 0)
    fail("after this call, there is no descriptor left for its chdir");
  return 0;
}

int perfcast_gethostname(char* name, size_t room) {
  std::snprintf(name, room, "node%u", self().id / world().options.ranks_per_node);
  return 0;
}

// Programs name their scratch files by it. Linux gives no process a number this high.
pid_t perfcast_getpid() { return self().id == 0 ? ::getpid() : (1 << 22) + self().id; }

unsigned perfcast_sleep(unsigned seconds) { return really_sleeps(seconds) ? ::sleep(seconds) : 0; }
int perfcast_usleep(useconds_t time) { return really_sleeps(1e-6 * time) ? ::usleep(time) : 0; }
int perfcast_nanosleep(const timespec* time, timespec* left) {
  return really_sleeps(time->tv_sec + 1e-9 * time->tv_nsec) ? ::nanosleep(time, left) : 0;
}

void perfcast_lacks(const char* name) {
  const CallScope call(name);
  fail("the prediction's MPI does not have this call");
}
}
