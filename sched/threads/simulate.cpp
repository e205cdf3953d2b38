// Threads take their turns in the order of their creation. A new one gets the lowest core that no
// living thread has, with whatever its caches hold.

#include "sched/threads/simulate.h"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "cachesim/cpu_hierarchy.h"

namespace perfcast::sched {
namespace {

using cachesim::CpuHierarchy;
using cachesim::CpuStream;
using cachesim::Use;

// A thread that runs alone stops this often, for the levels below and for the progress bar.
constexpr uint64_t single_thread_turn = 16384;
constexpr uint64_t accesses_per_report = 1 << 22;

// One thread's use of one reference.
struct Account {
  CpuStream stream;  // without its address and stride
  uint64_t accesses = 0;
  uint64_t last_run = 0;  // the last run in which it had a stream
  StrideDetector detector;
  uint64_t lowest = UINT64_MAX;
  uint64_t highest = 0;
  uint64_t ones = 0;  // the bits that some address had
  uint64_t zeros = 0;
  uint32_t thread = 0;
  uint32_t ref = 0;
  uint32_t lanes = 1;
  uint32_t copies = 0;  // its streams in that run

  void reach(uint64_t address) {
    ones |= address;
    zeros |= ~address;
    lowest = std::min(lowest, address);
    highest = std::max(highest, address);
  }
};

// Where one of the program's threads is in its trace.
struct Thread {
  trace::HostCursor* cursor;
  uint32_t number;
  uint32_t core;
  trace::HostRun run{.iterations = 0};
  uint64_t iteration = 0;  // the next access of the run
  size_t stream = 0;
  enum class State : uint8_t { ready, waiting, ended } state = State::ready;
};

// `accounts` are those of one reference, in order of thread.
StridePattern pattern_of(const std::vector<const Account*>& accounts) {
  if (accounts.empty()) return {};
  // It takes the first busy thread, so that all references of one loop choose the same.
  const uint64_t most = std::ranges::max(accounts, {}, &Account::accesses)->accesses;
  const StrideDetector& detector = (*std::ranges::find_if(accounts, [&](const Account* account) {
                                     return 2 * account->accesses >= most;
                                   }))->detector;
  StridePattern result{detector.first_address(), detector.loops(),
                       static_cast<uint32_t>(accounts.size())};
  std::vector<uint64_t> starts;
  starts.reserve(accounts.size());
  for (const Account* account : accounts) {
    starts.push_back(account->detector.first_address());
    result.varying_bits |= account->ones & account->zeros;
    result.lowest = std::min(result.lowest, account->lowest);
    result.end = std::max(result.end, account->highest + account->stream.size);
  }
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
    using State = Thread::State;
    for (const uint32_t ended : trace_.take_ended()) retire(ended);
    std::vector<Thread> threads;
    for (trace::HostCursor* cursor : cursors) {
      threads.push_back({cursor, cursor->thread(), core_for(cursor->thread())});
      if (cursor->thread() >= by_thread_.size()) by_thread_.resize(cursor->thread() + 1);
    }
    std::vector<Thread*> ready;
    while (!threads.empty()) {
      for (Thread& thread : threads) ready.push_back(&thread);
      while (!ready.empty()) {
        for (Thread* thread : ready)
          take_turn(*thread, ready.size() == 1 ? single_thread_turn : host_turn);
        std::erase_if(ready, [](const Thread* thread) { return thread->state != State::ready; });
      }
      std::erase_if(threads, [](const Thread& thread) { return thread.state == State::ended; });
      for (Thread& thread : threads) thread.state = State::ready;
    }
  }

  HostSimulation result() {
    caches_.flush();
    const size_t refs = trace_.process().refs.size();
    const HostTraffic none{.levels = std::vector<HostLevelCounts>(cpu_.levels.size())};
    HostSimulation result{std::vector(refs, none), std::vector(by_thread_.size(), none)};
    std::vector<std::vector<const Account*>> by_ref(refs);
    for (const Account& account : accounts_) {
      const HostTraffic traffic = traffic_of(account);
      result.refs[account.ref] += traffic;
      result.threads[account.thread] += traffic;
      by_ref[account.ref].push_back(&account);
    }
    for (auto& accounts : by_ref) {
      std::ranges::sort(accounts, {}, &Account::thread);
      result.strides.push_back(pattern_of(accounts));
    }
    for (auto& [ref, others] : same_loop_refs_)
      result.strides[ref].same_loop_refs = std::move(others);
    for (size_t level = 0; options_.reuse && level < cpu_.levels.size(); ++level)
      result.reuse.push_back(caches_.reuse(level));
    result.peak_threads = cores_used_;
    result.cores = std::min(cores_used_, CpuHierarchy::max_cores);
    return result;
  }

 private:
  // A new thread gets the lowest core that no living thread has, with whatever its caches hold.
  uint32_t core_for(uint32_t thread) {
    const auto [entry, added] = cores_.try_emplace(thread);
    if (added)
      entry->second =
          free_cores_.empty() ? cores_used_++ : free_cores_.extract(free_cores_.begin()).value();
    return entry->second;
  }

  void retire(uint32_t thread) {
    const auto core = cores_.extract(thread);
    if (!core) return;
    free_cores_.insert(core.mapped());
    by_thread_[thread] = std::vector<Account*>();
  }

  void take_turn(Thread& thread, uint64_t accesses) {
    thread_ = thread.number;
    caches_.switch_to(thread.core);
    by_ref_ = by_thread_[thread_];
    unreported_ += accesses;
    trace::HostRun& run = thread.run;
    while (accesses > 0 && thread.state == Thread::State::ready) {
      if (thread.iteration < run.iterations && !run.streams.empty()) {
        accesses -= advance(thread, accesses);
      } else if (run.then_barrier) {
        run.then_barrier = false;
        thread.state = Thread::State::waiting;
      } else if (const std::optional<trace::HostRun> next = thread.cursor->next()) {
        run = *next;
        thread.iteration = 0;
        if (run.iterations > 1) record_pattern(run);
      } else {
        thread.state = Thread::State::ended;
      }
    }
    caches_.forward_requests();
    if (unreported_ >= accesses_per_report && progress_) {
      unreported_ = 0;
      progress_(trace_.progress());
    }
  }

  // Simulates whole iterations if it can, and else a part of one. Returns how many accesses.
  uint64_t advance(Thread& thread, uint64_t most) {
    const trace::HostRun& run = thread.run;
    const size_t width = run.streams.size();
    uint64_t iterations = run.iterations - thread.iteration;
    if (iterations > most || iterations * width > most)
      iterations = std::min(iterations, most / width);
    if (thread.stream == 0 && iterations > 1) {
      streams_.clear();
      for (const trace::HostStream& stream : run.streams) {
        CpuStream& own = streams_.emplace_back(account_of(stream.ref).stream);
        own.address = stream.address + thread.iteration * stream.stride;
        own.stride = stream.stride;
      }
      caches_.loop(streams_, iterations);
      thread.iteration += iterations;
      return iterations * width;
    }
    const auto part = run.streams.subspan(thread.stream, std::min(most, width - thread.stream));
    const trace::HostStream* next = part.data();
    if (run.iterations == 1) {
      caches_.accesses(part.size(), [&] {
        const trace::HostStream& stream = *next++;
        Account& account = account_of(stream.ref);
        ++account.accesses;
        account.detector.add(stream.address);
        account.reach(stream.address);
        return std::pair(&account.stream, stream.address);
      });
    } else {
      caches_.accesses(part.size(), [&] {
        const trace::HostStream& stream = *next++;
        return std::pair(&account_of(stream.ref).stream,
                         stream.address + thread.iteration * stream.stride);
      });
    }
    thread.stream += part.size();
    if (thread.stream == width) {
      thread.stream = 0;
      ++thread.iteration;
    }
    return part.size();
  }

  // Several streams of one reference are an unrolled loop if they are evenly spaced. Otherwise they
  // are a short loop inside this one, and the first stands for all.
  static void add_to_detector(Account& account, const trace::HostStream& first,
                              const trace::HostRun& run) {
    const int64_t copies = std::exchange(account.copies, 0);
    int64_t steps = 1;
    if (copies > 1 && first.stride % copies == 0 &&
        std::ranges::any_of(run.streams, [&](const trace::HostStream& other) {
          return other.ref == first.ref &&
                 other.address - first.address == uint64_t(first.stride / copies);
        }))
      steps = copies;
    if (std::abs(first.stride) == steps * account.stream.size || first.stride == 0)
      steps *= account.lanes;
    account.detector.add(first.address, first.stride / steps, run.iterations * steps);
  }

  void record_pattern(const trace::HostRun& run) {
    ++runs_;
    uint64_t body = 0;
    for (const trace::HostStream& stream : run.streams) {
      Account& account = account_of(stream.ref);
      account.copies = std::exchange(account.last_run, runs_) == runs_ ? account.copies + 1 : 1;
    }
    for (const trace::HostStream& stream : run.streams) {
      Account& account = account_of(stream.ref);
      account.accesses += run.iterations;
      if (account.copies > 0) add_to_detector(account, stream, run);
      account.ones |= stream.stride;
      account.zeros |= stream.stride;
      account.reach(stream.address);
      account.reach(stream.address + (run.iterations - 1) * stream.stride);
      body = (body + stream.ref + 1) * 0x9e3779b97f4a7c15;
    }
    if (body == std::exchange(last_body_, body) || !bodies_.insert(body).second) return;
    std::set<uint32_t> refs;
    for (const trace::HostStream& stream : run.streams) refs.insert(stream.ref);
    for (const uint32_t ref : refs) {
      if (account_of(ref).stream.use != Use::read)
        same_loop_refs_[ref].insert(refs.begin(), refs.end());
    }
  }

  [[gnu::always_inline]] Account& account_of(uint32_t ref) {
    return ref < by_ref_.size() && by_ref_[ref] != nullptr ? *by_ref_[ref] : add_account(ref);
  }

  [[gnu::cold]] Account& add_account(uint32_t ref) {
    const trace::HostProcess& process = trace_.process();
    const trace::HostReference& description = process.refs.at(ref);
    const trace::HostOp op = process.sites.at(description.site).op;
    std::vector<Account*>& own = by_thread_[thread_];
    if (ref >= own.size()) own.resize(ref + 1);
    by_ref_ = own;
    accounts_.push_back({.stream = {.account = caches_.add_account(),
                                    .size = std::max(description.size, 1U),
                                    .use = cachesim::use_of(op)},
                         .thread = thread_,
                         .ref = ref,
                         .lanes = process.lanes_of(ref)});
    return *(own[ref] = &accounts_.back());
  }

  HostTraffic traffic_of(const Account& account) const {
    const uint32_t number = account.stream.account;
    HostTraffic traffic{.loads = account.stream.use != Use::write ? account.accesses : 0,
                        .stores = account.stream.use != Use::read ? account.accesses : 0,
                        .dram = caches_.dram(number),
                        .false_sharing = caches_.tally(0, number).false_sharing,
                        .sample = caches_.sample(number)};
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
  std::vector<std::vector<Account*>> by_thread_;  // and then by reference
  uint32_t thread_ = 0;                           // whose turn it is
  std::span<Account* const> by_ref_;              // that thread's accounts
  std::vector<CpuStream> streams_;
  std::unordered_map<uint32_t, uint32_t> cores_;  // by living thread
  std::set<uint32_t> free_cores_;
  uint32_t cores_used_ = 0;
  std::unordered_set<uint64_t> bodies_;  // a hash of the references of each loop so far
  uint64_t last_body_ = 0;
  std::map<uint32_t, std::set<uint32_t>> same_loop_refs_;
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
  sample += other.sample;
  stall_seconds += other.stall_seconds;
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
