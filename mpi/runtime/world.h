// The ranks, as fibers of one thread. A rank runs until it must wait for another.
#pragma once

#include <mpi.h>

#include <array>
#include <cfenv>
#include <chrono>
#include <csetjmp>
#include <cstdlib>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>

#include "mpi/runtime/program.h"
#include "mpi/runtime/trace.h"

namespace perfcast::instrument {

using Trace = trace::MpiTrace;
class Mailbox;

inline constexpr double never = std::numeric_limits<double>::infinity();

// What libc would keep for the rank's process.
struct Process {
  std::vector<std::pair<void (*)(void*), void*>> at_exit;
  random_data random{};
  std::array<int32_t, 32> random_state{};
  drand48_data drand{};
  char* token = nullptr;                 // strtok's
  int directory = -1;                    // once it has changed it
  std::array<uint64_t, 2> exceptions{};  // that it is handling
  int rounding = FE_TONEAREST;
  int raised = 0;  // floating-point exceptions
  uint64_t fortran_generator = 0;
  std::array<uint64_t, 2> fortran_next_random{};
  int64_t heap_bytes = 0;
  int64_t peak_heap_bytes = 0;
};

// A run of failed polls with next to nothing between them.
struct Spin {
  uint64_t polls = 0;
  size_t question = 0;        // of one of them, to see whether it is asked again
  uint64_t instructions = 0;  // the rank's, at the last
  double due = never;         // when the first of them would succeed
};

struct Rank {
  enum class State : uint8_t { ready, waiting, sleeping, ended };
  uint32_t id = 0;
  State state = State::ready;
  bool pruned = true;
  bool measured = false;
  bool initialised = false;
  bool finalised = false;
  uint16_t site = 0;  // of its last MPI call
  uint64_t clock_readings = 0;
  // Times come only afterwards, from the simulation. This estimate decides when a poll succeeds.
  double clock = 0;
  std::pair<double, uint64_t> alarm;  // its place among those that sleep
  Spin spin;
  std::vector<std::pair<MPI_Request, int>> found_done;  // by a search of many, with their indices
  int thread_level = MPI_THREAD_SINGLE;
  std::pair<void*, int> attached{};  // for MPI_Bsend
  char* globals = nullptr;
  MPI_Comm self = nullptr;
  std::shared_ptr<Mailbox> mailbox;
  Process process;
  bool started = false;
  std::span<char> stack;
  std::jmp_buf context{};
};

struct Options {
  uint32_t ranks = 1;
  std::vector<uint32_t> measured;
  bool prune = true;
  uint64_t eager_bytes = 65536;  // a message of this size or more waits for its receiver
  uint32_t ranks_per_node = 1;
  double latency = 1.2e-6;  // for the estimated clocks
  double bytes_per_second = 12e9;
};

struct World {
  Options options;
  Trace trace;
  std::deque<Rank> ranks;
  std::function<void()> on_failure;
};
World& world();
Rank& self();

// Runs `body` in every rank, until all have ended.
void run_ranks(void (*body)());
[[noreturn]] void end_rank();
void wake(Rank& rank);
void block();
template <class Condition>
void wait_until(Condition condition) {
  while (!condition()) block();
}
// Lets every rank run first whose clock is before that time. False if it was woken earlier.
bool sleep_until(double time);
// After this no rank can still send anything at a time before the rank's clock.
void catch_up();
[[noreturn]] void report_deadlock();

// Estimated seconds.
inline constexpr double seconds_per_instruction = 0.25e-9;
double flight(uint64_t bytes);
// The rank has communicated, and that ended at this time or earlier.
void advance(Rank& rank, double time);
// The poll would succeed at that time, as far as is known. `question` is a hash of what it asked.
void poll_failed(double due, size_t question);

// Puts the rank's state into the libraries, and takes it back.
void enter_process(Rank& rank);
void leave_process(Rank& rank);
// Fails on a thread that the program started, or while one runs: all ranks would share it.
void require_no_threads();

// Ends the whole prediction, naming the rank and its call.
[[noreturn]] void fail(const std::string& message);
[[noreturn]] void stop(const std::string& message, int status = 1);
std::string site_text(const Rank& rank);

// The length of an MPI call that communicates. The rank's clock stands still in it.
class Call {
 public:
  explicit Call(const char* name);
  Call(const Call&) = delete;
  ~Call();

 private:
  uint32_t region_;
};

// Adds an event to the rank's trace, after the instructions since its last. Gives its index.
size_t record(uint8_t action, uint32_t id);
// Notes once for this call's site that another run might go otherwise.
void assume(const char* text);
// Until the program ends, a thread notes in which region the measured ranks are.
void start_sampling();
void stop_sampling();

// Files that the program writes go here instead, until they are removed.
void shelter_files();
void remove_sheltered_files();

}  // namespace perfcast::instrument
