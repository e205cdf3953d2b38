#include "cpuside/roofline/report/words.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "cpuside/roofline/dag/function_finder.h"
#include "report/table.h"

namespace perfcast::roofline {
namespace {

using namespace report;
using fmt::format;
using machines::Unit;
using Kind = Bottleneck::Kind;

constexpr uint64_t misprediction_cycles = 15;
constexpr double irregular_share = 0.05;  // of a line's executions
constexpr double costly_share = 0.02;     // of the run's cycles
constexpr uint64_t learning_misses = 32;  // a predictor needs some tries to learn any branch
constexpr size_t most_named = 3;

// In the order of the enumerators.
constexpr std::array<std::string_view, machines::unit_count> unit_work{
    "floating-point additions",
    "floating-point multiplications",
    "floating-point divisions",
    "shuffles",
    "blends",
    "floating-point moves",
    "reads of registers",
    "loads from L1",
    "stores to L1",
    "accesses to L2",
    "accesses to the last-level cache",
    "accesses to memory",
    "fused multiply-adds",
    "square roots",
    "conversions",
    "integer operations",
    "integer multiplications",
    "integer divisions",
    "branches",
    "calls that were not instrumented"};
constexpr std::array<std::string_view, machines::buffer_count> buffer_words{
    "reservation station", "reorder buffer", "load buffer", "store buffer", "line-fill buffer"};

std::string cause_words(const Bottleneck& bottleneck, const machines::Core& core) {
  const std::string_view work = unit_work[static_cast<size_t>(bottleneck.unit)];
  const bool far = bottleneck.unit >= Unit::l2 && bottleneck.unit <= Unit::memory;
  const double share = 100 * bottleneck.share;
  switch (bottleneck.kind) {
    case Kind::none: return "The function executed nothing that takes time on this machine.";
    case Kind::throughput:
      return format("The core is busy with {} for {:.0f}% of the time. {}", work, share,
                    far ? "Move fewer cache lines: tile the loops, or pack the data."
                        : "Do fewer of them, or do them in wider vectors.");
    case Kind::latency:
      return format("The core waits for the results of {}. {}", work,
                    far ? "Reuse data while it is cached, or let more misses overlap."
                        : "Split the chain of dependences, so that more of them overlap.");
    case Kind::fetch:
      return format(
          "The front end, which takes {} a cycle, is {:.0f}% busy. Execute fewer instructions: "
          "unroll or vectorise.",
          counted(core.fetch, "instruction"), share);
    case Kind::agus:
      return format("Address generation is {:.0f}% busy. Make fewer and wider loads and stores.",
                    share);
    case Kind::ports:
      return format(
          "Several units share this issue capacity, which is {:.0f}% busy. Give them "
          "fewer instructions.",
          share);
    case Kind::buffer:
      return bottleneck.buffer == machines::Buffer::line_fill
                 ? "The line-fill buffers are full, so no more cache misses can overlap. Miss less "
                   "often: walk the data in order, or tile the loops."
                 : "The core cannot look far enough ahead to overlap its slow instructions. Bring "
                   "independent work closer together, or miss less often.";
    case Kind::capacity:
      return "The data that it reuses is slightly too large for this cache. Tile the loops, or "
             "make the data smaller.";
    case Kind::tlb:
      return "The core waits for page walks after TLB misses. Use huge pages, or touch fewer pages "
             "at a time.";
    case Kind::shared_memory:
      return "The threads together use all of memory's bandwidth, so more of them would not help. "
             "Move fewer cache lines.";
  }
  return "";
}

// "a, b, c and 2 more"
std::string some_of(std::vector<std::string> names) {
  const size_t more = names.size() - std::min(names.size(), most_named);
  names.resize(names.size() - more);
  return format("{}{}", fmt::join(names, ", "), more > 0 ? format(" and {} more", more) : "");
}

}  // namespace

std::string bottleneck_name(const Bottleneck& bottleneck) {
  const std::string_view unit = machines::unit_names[static_cast<size_t>(bottleneck.unit)];
  std::vector<unsigned> ports;
  for (unsigned port = 0; port < machines::max_ports; ++port) {
    if ((bottleneck.ports >> port & 1) != 0) ports.push_back(port);
  }
  switch (bottleneck.kind) {
    case Kind::none: break;
    case Kind::throughput: return format("{} throughput", unit);
    case Kind::latency: return format("{} latency", unit);
    case Kind::fetch: return "FETCH width";
    case Kind::agus: return "AGU throughput";
    case Kind::buffer:
      return format("{} size", machines::buffer_names[static_cast<size_t>(
                                   bottleneck.buffer.value_or(machines::Buffer::reorder))]);
    case Kind::capacity: return format("{} size", unit.substr(0, 2));
    case Kind::tlb: return "TLB latency";
    case Kind::shared_memory: return format("{} throughput, shared", unit);
    case Kind::ports: return format("PORTS {}", fmt::join(ports, ","));
  }
  return "none";
}

std::string bottleneck_words(const Metrics& metrics) {
  const Analysis& analysis = metrics.analysis;
  std::string words = cause_words(analysis.bottleneck, metrics.cpu.core);
  if (analysis.bottleneck.speed_up > 0) {
    words += format(
        " Of all resources, this one helps most if it is twice as good: {:.2f} times the speed.",
        analysis.bottleneck.speed_up);
  } else if (analysis.bottleneck.kind != Kind::none) {
    words += " No one resource would help much if it were twice as good.";
  }
  if (const std::optional<machines::Buffer> buffer = analysis.bottleneck.buffer) {
    const auto index = static_cast<size_t>(*buffer);
    words += format(" The {} ({}) is full in {} of the cycles.", buffer_words[index],
                    machines::buffer_names[index],
                    percent(analysis.schedule.span(stalling(*buffer)), analysis.schedule.cycles));
  }
  // A line in the plot is low whenever its unit has work in flight, even if nothing waits for that.
  const std::string_view unit = machines::unit_names[static_cast<size_t>(analysis.bottleneck.unit)];
  if (analysis.bottleneck.kind == Kind::none || metrics.bounds.empty()) return words;
  const std::string& lowest = metrics.bounds[0].name;
  for (const UnitMetrics& other : metrics.units) {
    if (other.name == unit || !lowest.starts_with(other.name + " ") ||
        2 * other.use.charged_cycles > analysis.schedule.cycles)
      continue;
    words += format(
        " The lowest bound is {}, but that work{} overlaps the rest: the core waits for it in only "
        "{} of the cycles.",
        lowest, other.use.prefetches > 0 ? ", with its prefetches," : "",
        percent(other.use.charged_cycles, analysis.schedule.cycles));
  }
  return words;
}

const char* change_words(Sensitivity::Change change) {
  return std::array{"half the latency", "none shared between units", "twice the size",
                    "twice the throughput"}[static_cast<size_t>(change)];
}

std::string line_name(const DagLine& line) {
  if (line.file.empty()) return line.function;
  const std::string file = file_name(line.file);
  return line.line == 0 ? file : format("{}:{}", file, line.line);
}

std::string calls_words(const Metrics& metrics) {
  const uint64_t calls = metrics.analysis.calls;
  if (metrics.cpu.core.warm)
    return counted(calls - 1, "call") + ", after one that warmed the caches";
  return counted(calls, "call") +
         (calls == 1 ? ", from cold caches" : ", the first from cold caches");
}

std::vector<BranchUse> irregular_branches(const Metrics& metrics) {
  // The branches were counted in the call that warmed the caches too.
  const double calls = metrics.analysis.calls;
  const double scheduled = metrics.cpu.core.warm ? (calls - 1) / calls : 1;
  std::vector<BranchUse> branches = metrics.run.branches;
  std::erase_if(branches, [&](const BranchUse& branch) {
    return branch.mispredictions <= learning_misses ||
           branch.mispredictions < irregular_share * branch.executions;
  });
  uint64_t mispredictions = 0;
  for (const BranchUse& branch : branches) mispredictions += branch.mispredictions;
  if (scheduled * mispredictions * misprediction_cycles < costly_share * metrics.schedule.cycles)
    branches.clear();
  return branches;
}

std::vector<std::string> problems_of(const TracedRun& run) {
  std::vector<std::string> problems;
  const auto add = [&](bool applies, const std::string& words) {
    if (applies) problems.push_back(words);
  };
  const protocol::Untraced untraced = run.untraced.value_or(protocol::Untraced{});
  add(!run.inlined_into.empty(),
      format("Its calls from {} may have been inlined, and are then left out; {}.",
             fmt::join(run.inlined_into, ", "), inlining_remedy(run.given_name)));
  add(run.other_programs_ran,
      "Several programs that were built for the roofline ran, and only the first is scheduled.");
  add(!run.untraced,
      "The app did not exit normally, so the last few thousand instructions may be missing.");
  add(untraced.calls > 0,
      format("{} calls that other threads or child processes made are left out.", untraced.calls));
  add(untraced.ran_meanwhile != 0,
      "Other threads or child processes ran during its calls. Only the calling thread and OpenMP's "
      "are "
      "scheduled, so any work that it handed to the others is left out.");
  add(!run.app.ok(),
      format("The app failed ({}); this is what it executed until then.", run.app.describe()));
  return problems;
}

std::vector<std::string> notes_of(const Metrics& metrics) {
  std::vector<std::string> notes;
  if (const Team& team = metrics.analysis.team; !team.members.empty()) {
    notes.push_back(
        format("It ran on {} threads. {} cycles are serial. In the parallel regions the busiest "
               "thread takes {} and the idlest {}, and "
               "their traffic to memory takes at least {}. The tables and the plot are of the "
               "calling thread.",
               team.members.size(), count_text(team.serial_cycles),
               count_text(std::ranges::max(team.members, {}, &Team::Member::cycles).cycles),
               count_text(std::ranges::min(team.members, {}, &Team::Member::cycles).cycles),
               count_text(team.bandwidth_cycles)));
  }
  std::vector<std::string> calls;
  for (const OpaqueCall& call : metrics.run.opaque_calls) {
    calls.push_back(format("{} ({} at {})", call.callee, counted(call.count, "call"),
                           line_name(metrics.run.lines.at(call.line))));
  }
  if (!calls.empty())
    notes.push_back(format("These calls were not instrumented, so their work is left out: {}.",
                           some_of(calls)));
  std::vector<std::string> branches;
  uint64_t mispredictions = 0;
  for (const BranchUse& branch : irregular_branches(metrics)) {
    branches.push_back(format("{} ({} mispredicted)", line_name(metrics.run.lines.at(branch.line)),
                              percent(branch.mispredictions, branch.executions)));
    mispredictions += branch.mispredictions;
  }
  if (!branches.empty()) {
    notes.push_back(format(
        "The model assumes perfect branch prediction, but these branches are too irregular for "
        "that: {}. At {} cycles each, they would add about {} cycles{}.",
        some_of(branches), misprediction_cycles, count_text(mispredictions * misprediction_cycles),
        metrics.cpu.core.warm ? " to all the calls, the first included" : ""));
  }
  if (metrics.schedule.window_reached) {
    notes.emplace_back(
        "Some instructions could have issued earlier than the scheduler looks back, so the cycles "
        "may be too many. A machine with a reorder buffer avoids this.");
  }
  std::ranges::copy(problems_of(metrics.run), std::back_inserter(notes));
  return notes;
}

}  // namespace perfcast::roofline
