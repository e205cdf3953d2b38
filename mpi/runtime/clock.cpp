// The ranks' estimated clocks, which decide when a poll succeeds.

#include <algorithm>
#include <bit>

#include "mpi/runtime/world.h"

namespace perfcast::instrument {
namespace {

constexpr double seconds_per_poll = 50e-9;
// With no more instructions than these between its polls, a rank does nothing else.
constexpr uint64_t most_spin_instructions = 200;
constexpr uint64_t least_spin_polls = 64;
constexpr uint64_t most_idle_polls = 10'000'000;

double horizon = 0;       // no rank has done anything but poll after this time
uint64_t idle_polls = 0;  // beyond it

}  // namespace

double flight(uint64_t bytes) {
  return world().options.latency + static_cast<double>(bytes) / world().options.bytes_per_second;
}

void advance(Rank& rank, double time) {
  rank.clock = std::max(rank.clock, time);
  rank.spin = {};
  horizon = std::max(horizon, rank.clock);
  idle_polls = 0;
}

void poll_failed(double due, size_t question) {
  Rank& rank = self();
  Spin& spin = rank.spin;
  const uint64_t instructions = world().trace.ranks[rank.id].instructions;
  if (due == never && rank.clock > horizon &&
      ++idle_polls > most_idle_polls + 1000 * world().ranks.size())
    report_deadlock();
  // A rank that sleeps until there is news may be one whose loop would have ended by itself.
  if (due == never && idle_polls % 1024 == 1023) sleep_until(never);
  rank.clock += seconds_per_poll;
  if (instructions - std::exchange(spin.instructions, instructions) > most_spin_instructions)
    spin = {.instructions = instructions};
  spin.due = std::min(spin.due, due);
  // It may be going round many sources or requests. Brent's method finds that cycle.
  const bool repeats = spin.question == question;
  if (std::has_single_bit(++spin.polls)) spin.question = question;
  if (!repeats || spin.polls < least_spin_polls) return;
  // Only news can change what it sees, so its time until then is waiting.
  if (const double until = spin.due; sleep_until(until) && until != never)
    rank.clock = std::max(rank.clock, until);
  spin = {.instructions = instructions};
}

}  // namespace perfcast::instrument
