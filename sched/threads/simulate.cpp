#include "sched/threads/simulate.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "cachesim/cpu_hierarchy.h"

namespace perfcast::sched {
namespace {

using cachesim::CpuHierarchy;
using cachesim::CpuStream;
using cachesim::Use;

// A thread that runs alone stops this often, for the levels below and for the progress bar.
constexpr uint64_t lone_turn = 16384;
constexpr uint64_t accesses_per_report = 1 << 22;

// One thread's use of one port.
struct Account {
  CpuStream stream;  // without its address and stride
  uint64_t accesses = 0;
  uint64_t last_run = 0;  // in which it had a stream
  WalkFinder walk;
  uint32_t thread = 0;
  uint32_t port = 0;
};

struct Runner {
  trace::HostCursor* cursor;
  uint32_t thread;
  trace::HostRun run{.iterations = 0};
  uint64_t iteration = 0;  // the next access of the run
  size_t stream = 0;
  enum class State : uint8_t { ready, waiting, ended } state = State::ready;
};

// From the accounts of one port, by thread.
HostWalk walk_of(const std::vector<const Account*>& accounts) {
  if (accounts.empty()) return {};
  // The first busy thread, so that the ports of one loop agree on which.
  const uint64_t most = std::ranges::max(accounts, {}, &Account::accesses)->accesses;
  const WalkFinder& walk = (*std::ranges::find_if(accounts, [&](const Account* account) {
                             return 2 * account->accesses >= most;
                           }))->walk;
  HostWalk result{walk.first_address(), walk.loops(), static_cast<uint32_t>(accounts.size())};
  std::vector<uint64_t> starts;
  starts.reserve(accounts.size());
  for (const Account* account : accounts) starts.push_back(account->walk.first_address());
  std::ranges::sort(starts);
  for (size_t i = 1; i < starts.size(); ++i) {
    const uint64_t gap = starts[i] - starts[i - 1];
    if (gap != 0 && (result.thread_gap == 0 || gap < result.thread_gap)) result.thread_gap = gap;
  }
  return result;
}

class Simulator {
 public:
  Simulator(trace::HostTrace& trace, const machines::Cpu& cpu, const HostOptions& options,
            const std::function<void(double)>& progress)
      : trace_(trace),
        cpu_(cpu),
        options_(options),
        progress_(progress),
        caches_(cpu, options.seed, options.reuse, options.threads > 1) {}

  void run_phase(const std::vector<trace::HostCursor*>& cursors) {
    using State = Runner::State;
    std::vector<Runner> runners;
    for (trace::HostCursor* cursor : cursors) {
      runners.push_back({cursor, cursor->thread()});
      if (cursor->thread() >= by_thread_.size()) by_thread_.resize(cursor->thread() + 1);
    }
    while (!runners.empty()) {
      while (const auto ready = std::ranges::count(runners, State::ready, &Runner::state)) {
        for (Runner& runner : runners) {
          if (runner.state == State::ready) take_turn(runner, ready == 1 ? lone_turn : host_turn);
        }
      }
      std::erase_if(runners, [](const Runner& runner) { return runner.state == State::ended; });
      for (Runner& runner : runners) runner.state = State::ready;
    }
  }

  HostSimulation result() {
    caches_.finish();
    const size_t ports = trace_.process().ports.size();
    const HostTraffic none{.levels = std::vector<HostLevelCounts>(cpu_.levels.size())};
    HostSimulation result{std::vector(ports, none), std::vector(by_thread_.size(), none)};
    std::vector<std::vector<const Account*>> by_port(ports);
    for (const std::vector<Account*>& accounts : by_thread_) {
      for (const Account* account : accounts) {
        if (account == nullptr) continue;
        const HostTraffic traffic = traffic_of(*account);
        result.ports[account->port] += traffic;
        result.threads[account->thread] += traffic;
        by_port[account->port].push_back(account);
      }
    }
    for (const auto& accounts : by_port) result.walks.push_back(walk_of(accounts));
    for (size_t level = 0; options_.reuse && level < cpu_.levels.size(); ++level)
      result.reuse.push_back(caches_.reuse(level));
    if (by_thread_.size() > CpuHierarchy::max_cores) {
      result.notes.push_back(
          fmt::format("The process had {} threads. Those whose numbers differ by a multiple of {} "
                      "were given the same private caches.",
                      by_thread_.size(), CpuHierarchy::max_cores));
    }
    return result;
  }

 private:
  void take_turn(Runner& runner, uint64_t accesses) {
    caches_.switch_to(thread_ = runner.thread);
    own_ = by_thread_[thread_];
    unreported_ += accesses;
    trace::HostRun& run = runner.run;
    while (accesses > 0 && runner.state == Runner::State::ready) {
      if (runner.iteration < run.iterations && !run.streams.empty()) {
        accesses -= advance(runner, accesses);
      } else if (run.then_barrier) {
        run.then_barrier = false;
        runner.state = Runner::State::waiting;
      } else if (const std::optional<trace::HostRun> next = runner.cursor->next()) {
        run = *next;
        runner.iteration = 0;
        if (run.iterations > 1) study(run);
      } else {
        runner.state = Runner::State::ended;
      }
    }
    caches_.keep_up();
    if (unreported_ >= accesses_per_report && progress_) {
      unreported_ = 0;
      progress_(trace_.progress());
    }
  }

  // Whole iterations, or else a part of one. Returns how many accesses.
  uint64_t advance(Runner& runner, uint64_t most) {
    const trace::HostRun& run = runner.run;
    const size_t width = run.streams.size();
    uint64_t iterations = run.iterations - runner.iteration;
    if (iterations > most || iterations * width > most)
      iterations = std::min(iterations, most / width);
    if (runner.stream == 0 && iterations > 1) {
      streams_.clear();
      for (const trace::HostStream& stream : run.streams) {
        CpuStream& own = streams_.emplace_back(account_of(stream.port).stream);
        own.address = stream.address + runner.iteration * stream.stride;
        own.stride = stream.stride;
      }
      caches_.loop(streams_, iterations);
      runner.iteration += iterations;
      return iterations * width;
    }
    const auto part = run.streams.subspan(runner.stream, std::min(most, width - runner.stream));
    const trace::HostStream* next = part.data();
    if (run.iterations == 1) {
      caches_.accesses(part.size(), [&] {
        const trace::HostStream& stream = *next++;
        Account& account = account_of(stream.port);
        ++account.accesses;
        account.walk.add(stream.address);
        return std::pair(&account.stream, stream.address);
      });
    } else {
      caches_.accesses(part.size(), [&] {
        const trace::HostStream& stream = *next++;
        return std::pair(&account_of(stream.port).stream,
                         stream.address + runner.iteration * stream.stride);
      });
    }
    runner.stream += part.size();
    if (runner.stream == width) {
      runner.stream = 0;
      ++runner.iteration;
    }
    return part.size();
  }

  void study(const trace::HostRun& run) {
    ++runs_;
    for (const trace::HostStream& stream : run.streams) {
      Account& account = account_of(stream.port);
      account.accesses += run.iterations;
      // Several streams of one port are a short loop, unrolled. The first stands for all.
      if (account.last_run != runs_)
        account.walk.add(stream.address, stream.stride, run.iterations);
      account.last_run = runs_;
    }
  }

  [[gnu::always_inline]] Account& account_of(uint32_t port) {
    return port < own_.size() && own_[port] != nullptr ? *own_[port] : add_account(port);
  }

  [[gnu::cold]] Account& add_account(uint32_t port) {
    const trace::HostProcess& process = trace_.process();
    const trace::HostPort& description = process.ports.at(port);
    const trace::HostOp op = process.sites.at(description.site).op;
    std::vector<Account*>& own = by_thread_[thread_];
    if (port >= own.size()) own.resize(port + 1);
    own_ = own;
    accounts_.push_back({.stream = {.account = caches_.add_account(),
                                    .size = std::max(description.size, 1U),
                                    .use = cachesim::use_of(op)},
                         .thread = thread_,
                         .port = port});
    return *(own[port] = &accounts_.back());
  }

  HostTraffic traffic_of(const Account& account) const {
    const uint32_t number = account.stream.account;
    HostTraffic traffic{.loads = account.stream.use != Use::write ? account.accesses : 0,
                        .stores = account.stream.use != Use::read ? account.accesses : 0,
                        .dram = caches_.dram(number),
                        .false_sharing = caches_.tally(0, number).false_sharing};
    for (size_t level = 0; level < cpu_.levels.size(); ++level) {
      const cachesim::Tally& tally = caches_.tally(level, number);
      traffic.levels.push_back(
          {tally.counts(), tally.missed(cachesim::Cause::coherence), tally.prefetches});
    }
    return traffic;
  }

  trace::HostTrace& trace_;
  const machines::Cpu& cpu_;
  const HostOptions& options_;
  const std::function<void(double)>& progress_;
  CpuHierarchy caches_;
  std::deque<Account> accounts_;
  std::vector<std::vector<Account*>> by_thread_;  // and then by port
  uint32_t thread_ = 0;                           // whose turn it is
  std::span<Account* const> own_;
  std::vector<CpuStream> streams_;
  uint64_t runs_ = 0;
  uint64_t unreported_ = 0;
};

}  // namespace

HostTraffic& HostTraffic::operator+=(const HostTraffic& other) {
  loads += other.loads;
  stores += other.stores;
  if (levels.size() < other.levels.size()) levels.resize(other.levels.size());
  for (size_t level = 0; level < other.levels.size(); ++level) {
    levels[level] += other.levels[level];
    levels[level].coherence += other.levels[level].coherence;
    levels[level].prefetches += other.levels[level].prefetches;
  }
  dram += other.dram;
  false_sharing += other.false_sharing;
  return *this;
}

HostSimulation simulate_host(trace::HostTrace& trace, const machines::Cpu& cpu,
                             const HostOptions& options,
                             const std::function<void(double)>& progress) {
  Simulator simulator(trace, cpu, options, progress);
  for (auto cursors = trace.next_phase(); !cursors.empty(); cursors = trace.next_phase())
    simulator.run_phase(cursors);
  return simulator.result();
}

}  // namespace perfcast::sched
