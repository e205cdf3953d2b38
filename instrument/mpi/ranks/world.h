// The ranks, as fibers of one thread. A rank runs until it must wait for another.
#pragma once

#include <mpi.h>

#include <array>
#include <chrono>
#include <csetjmp>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>

#include "instrument/mpi/ranks/program.h"
#include "trace/mpi_trace.h"

namespace perfcast::instrument {

using Trace = trace::MpiTrace;
struct Mailbox;

// What libc would keep for the rank's process.
struct Process {
  std::vector<std::pair<void (*)(void*), void*>> at_exit;
  random_data random{};
  std::array<int32_t, 32> random_state{};
  drand48_data drand{};
  int64_t heap_bytes = 0;
  int64_t peak_heap_bytes = 0;
};

struct Rank {
  enum class State : uint8_t { ready, waiting, ended };
  uint32_t id = 0;
  State state = State::ready;
  bool pruned = true;
  bool measured = false;
  bool initialised = false;
  bool finalised = false;
  uint16_t site = 0;  // of its last MPI call
  uint64_t clock_readings = 0;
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
// After a test that failed: lets all others run first.
void poll();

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
