// Ends a long time-step loop early, once its steps repeat and its last step is known.
//
// The program reports the operands of each comparison that could end the loop. One of them must
// approach its limit by equal amounts, which gives the number of steps. No other may be heading for
// its own limit within that number. All ranks then leave the loop in the same step.
//
// A window of steps spans the period of tests such as `step % 20`.

#include <algorithm>
#include <bit>
#include <cmath>
#include <ctime>
#include <numeric>
#include <optional>

#include "mpi/runtime/world.h"

namespace perfcast::mpi {
namespace {

constexpr uint64_t least_steps = 6;
constexpr uint64_t most_saved = 40;  // at least one step in so many runs
constexpr double least_saved_seconds = 5;
constexpr double most_acceleration = 20;  // of a rising value, such as the simulated time
constexpr double tolerance = 0.01;        // between two windows of steps
constexpr double most_drift = 0.03;       // of the mean step, if their difference were to go on

struct Comparison {
  StepTest role{};
  uint32_t ends_if = 0;
  struct Reading {
    double step;
    double left;
    double right;
    double gap() const { return left - right; }
  };
  std::vector<Reading> readings;
  bool is_linear = true;
  uint32_t orderings = 0;  // that it has had
};

struct Loop {
  // The rank's totals at the start of each step.
  struct Totals {
    double events;
    double instructions;
    double bytes;
  };
  const char* place = nullptr;
  std::vector<Totals> steps;
  std::map<uint32_t, Comparison> comparisons;
  // A remainder in a condition. It matters only if its dividend differs from step to step.
  struct Remainder {
    size_t step;
    uint64_t dividend;  // the first in that step
    uint64_t modulus = 1;
  };
  std::map<uint32_t, Remainder> remainders;
  uint64_t next_check = least_steps;
  bool was_cut = false;
};

struct Cut {
  uint64_t step;  // in which the ranks leave
  uint64_t last_step;
  uint64_t window;
  uint32_t ranks_left = 0;
};

std::vector<Loop> loops;  // by rank
std::optional<Cut> cut;
std::clock_t began = 0;

uint32_t ordering_of(double gap) { return gap < 0 ? less : gap > 0 ? greater : equal; }

std::optional<uint64_t> last_step_by(const Comparison& test) {
  const auto& all = test.readings;
  if (test.role != StepTest::bound || !test.is_linear || all.size() < 3) return std::nullopt;
  const double slope = (all.back().gap() - all[0].gap()) / (all.back().step - all[0].step);
  const double distance = -all.back().gap() / slope;
  if (slope == 0 || distance < 0 || distance > 1e15) return std::nullopt;
  for (const double steps : {std::ceil(distance), std::ceil(distance) + 1}) {
    if ((ordering_of(all.back().gap() + steps * slope) & test.ends_if) != 0)
      return static_cast<uint64_t>(all.back().step + steps);
  }
  return std::nullopt;
}

// It is extrapolated both by its differences and by its ratios, as a residual's would be.
bool may_end_before(const Comparison& test, uint64_t last_step) {
  const auto& all = test.readings;
  if (test.role == StepTest::guard && !std::has_single_bit(test.orderings)) return false;
  if (all.size() < 3) return true;
  const auto& early = all[all.size() * 2 / 3 - 1];
  const auto& late = all.back();
  // A flag that has not moved so far may do so at any time.
  if (early.gap() == late.gap()) return test.role != StepTest::guard;
  const double times = (static_cast<double>(last_step) - late.step) / (late.step - early.step);
  const auto crosses = [&](double from, double to) { return to * (to + times * (to - from)) <= 0; };
  if (crosses(early.gap(), late.gap())) return true;
  const double ratio = late.left / late.right;
  const double rise = std::abs(late.left) - std::abs(early.left);
  if (rise > 0 && most_acceleration * times * rise < std::abs(late.gap()) &&
      early.right == late.right)
    return false;
  return ratio > 0 && std::isfinite(ratio) &&
         crosses(std::log(early.left / early.right), std::log(ratio));
}

std::optional<uint64_t> last_step_of(const Loop& loop) {
  std::optional<uint64_t> last;
  for (const auto& [number, test] : loop.comparisons) {
    if (const auto own = last_step_by(test)) last = std::min(*own, last.value_or(*own));
  }
  for (const auto& [number, test] : loop.comparisons) {
    if (last && !last_step_by(test) && may_end_before(test, *last)) return std::nullopt;
  }
  return last;
}

bool repeats(uint64_t done, uint64_t window, uint64_t left) {
  using Totals = Loop::Totals;
  return std::ranges::all_of(
      std::array{&Totals::events, &Totals::instructions, &Totals::bytes}, [&](const auto part) {
        const auto sum = [&](uint64_t end) {
          double total = 0;
          for (const Loop& loop : loops)
            total += loop.steps[end].*part - loop.steps[end - window].*part;
          return total;
        };
        const double change = std::abs(sum(done) - sum(done - window));
        return change <= tolerance * sum(done) &&
               (part != &Totals::instructions ||
                change * static_cast<double>(left) / 2 <= most_drift * sum(done) * window);
      });
}

std::optional<Cut> find_cut() {
  const std::optional<uint64_t> last = last_step_of(loops[0]);
  if (!last) return std::nullopt;
  uint64_t done = UINT64_MAX;  // by all ranks
  uint64_t begun = 0;          // by any
  uint64_t period = 1;
  for (const Loop& loop : loops) {
    if (last_step_of(loop) != last) return std::nullopt;
    done = std::min(done, loop.steps.size() - 1);
    begun = std::max(begun, loop.steps.size());
    for (const auto& [number, one] : loop.remainders) {
      if (one.modulus < *last && period < *last) period = std::lcm(period, one.modulus);
    }
  }
  const double seconds = static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
  if (done < std::max(least_steps, *last / most_saved) || *last < 2 * begun ||
      seconds * static_cast<double>(*last - begun) / begun < least_saved_seconds)
    return std::nullopt;
  for (uint64_t window = done * 2 / 5 / period * period, tries = 0;
       window >= std::max(period, done / 5) && tries < 20; window -= period, ++tries) {
    if (repeats(done, window, *last - begun)) return Cut{begun, *last, window};
  }
  return std::nullopt;
}

}  // namespace

void finish_steps() {
  if (cut && cut->ranks_left != world().ranks.size()) abort_run("some ranks ran all their steps");
}

}  // namespace perfcast::mpi

using namespace perfcast::mpi;

void perfcast_step(const char* place, uint64_t iteration) {
  const Rank& rank = self();
  if (!rank.initialised || rank.finalised) return;
  loops.resize(world().ranks.size());
  Loop& loop = loops[rank.id];
  if (loop.was_cut && iteration == 0 && place == loop.place) abort_run("the loop ran again");
  if (loop.was_cut) return;
  if (iteration == 0) loop = {place};
  if (iteration != loop.steps.size()) return;
  const Trace::Rank& traced = world().trace.ranks[rank.id];
  loop.steps.push_back({static_cast<double>(traced.events.size()),
                        static_cast<double>(traced.instructions),
                        static_cast<double>(rank.bytes_sent)});
  if (rank.id == 0 && iteration == 0) began = std::clock();
  if (cut || iteration < loop.next_check) return;
  loop.next_check = iteration + 1 + iteration / 10;
  pause_timing();
  const uint32_t region = perfcast_region;
  collect_counts();
  catch_up();  // or ranks that need no others would run all their steps first
  if (rank.id == 0 && !world().options.all_steps) cut = find_cut();
  if (rank.id == 0 && cut) {
    world().trace.steps = {place, cut->step, cut->last_step - cut->step, cut->window};
    world().on_failure = world().on_failure_after_cut;
  }
  perfcast_region = region;
  // The counting code does not know of this call, so it will not mark its region again.
  std::fill_n(perfcast_marks, world().trace.regions.size() / regions_per_mark + 1, 1);
  resume_timing();
}

void perfcast_step_modulus(uint32_t number, uint64_t dividend, uint64_t modulus) {
  if (loops.empty() || modulus == 0) return;
  Loop& loop = loops[self().id];
  Loop::Remainder& own =
      loop.remainders.try_emplace(number, loop.steps.size(), dividend).first->second;
  if (std::exchange(own.step, loop.steps.size()) == loop.steps.size()) return;
  if (std::exchange(own.dividend, dividend) != dividend) own.modulus = modulus;
}

int perfcast_step_test(uint32_t number, uint32_t role, uint32_t ends_if, double left,
                       double right) {
  if (world().options.all_steps || loops.empty() || loops[self().id].steps.empty()) return 0;
  Loop& loop = loops[self().id];
  if (loop.was_cut) {
    // A later solver would start from other values than the real run's.
    if (left != std::floor(left) && static_cast<StepTest>(role) != StepTest::guard)
      abort_run("a later loop depends on the results");
    return 0;
  }
  const uint64_t step = loop.steps.size() - 1;
  Comparison& test = loop.comparisons[number];
  test.role = static_cast<StepTest>(role);
  test.ends_if = ends_if;
  test.orderings |= ordering_of(left - right);
  auto& all = test.readings;
  if (!all.empty() && all.back().step == static_cast<double>(step)) return 0;
  all.push_back({static_cast<double>(step), left, right});
  if (all.size() > 2) {
    const double slope = all[1].gap() - all[0].gap();
    const double latest = all.back().gap() - all[all.size() - 2].gap();
    test.is_linear &= std::abs(latest - slope) <= 1e-6 * std::abs(slope);
  }
  if (!cut || step != cut->step || last_step_by(test) != cut->last_step) return 0;
  world().trace.ranks[self().id].window = {
      static_cast<size_t>(loop.steps[step - cut->window].events),
      static_cast<size_t>(loop.steps[step].events)};
  loop.was_cut = true;
  ++cut->ranks_left;
  return 1;
}
