// The properties are checked on programs drawn from fixed seeds, so a failure names its own case.

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/error.h"
#include "tests/sched/threads/naive_host.h"

namespace perfcast::sched {
namespace {

using machines::Prefetcher;
using trace::HostOp;

constexpr uint64_t heap = 1 << 24;

machines::CpuLevel level_of(uint32_t sets, uint32_t ways, uint32_t line = 64) {
  return {{.size = uint64_t{sets} * ways * line, .ways = ways, .line = line, .sector = line}};
}

HostSimulation simulate(const MadeProgram& program, const machines::Cpu& cpu,
                        const HostOptions& options = {}) {
  MadeTrace trace(program);
  return simulate_host(trace, cpu, options, {});
}

machines::Cpu random_cpu(base::Random& random) {
  machines::Cpu cpu;
  const uint32_t levels = 1 + random.below(3);
  const uint32_t first_shared = random.below(8) == 0 ? 0 : 1 + random.below(levels);
  const bool plain = random.below(2) == 0;
  for (uint32_t depth = 0; depth < levels; ++depth) {
    const auto odd = [&] { return !plain && random.below(3) == 0; };
    const uint32_t sets =
        random.below(2) == 0 ? 1 << random.below(3 + depth) : 1 + random.below(4 << depth);
    machines::CpuLevel level = level_of(sets, 1 + random.below(random.below(4) == 0 ? 20 : 8),
                                        odd() ? 16 << random.below(4) : 64);
    level.shared = depth >= first_shared;
    if (odd()) level.policy = static_cast<machines::Replacement>(random.below(7));
    if (odd()) level.write = static_cast<machines::WritePolicy>(random.below(5));
    if (odd()) level.index = static_cast<machines::Indexing>(random.below(3));
    if (odd()) level.prefetcher.kind = static_cast<Prefetcher::Kind>(1 + random.below(2));
    level.write_fetch = !odd();
    level.prefetcher.distance = 1 + random.below(3);
    for (int i = 0; i < 3; ++i) level.victims.push_back(random.below(level.ways));
    cpu.levels.push_back(level);
  }
  return cpu;
}

MadeRun random_run(const MadeProgram& program, uint32_t span, base::Random& random) {
  const bool irregular = random.below(5) == 0;
  MadeRun run{irregular ? 1 : 1 + random.below(70), {}, random.below(5) == 0};
  const bool aligned = random.below(6) != 0;
  const bool slow = random.below(2) == 0;
  for (uint32_t count = random.below(irregular ? 90 : 7); count > 0; --count) {
    const uint32_t ref = random.below(program.process.refs.size() - (aligned ? 1 : 0));
    const int64_t unit = aligned ? program.process.refs[ref].size : 1;
    const std::array<int64_t, 8> steps{0, 1, 1, -1, 3, 64, -9, 25};
    run.streams.push_back({heap + random.below(span / unit + 1) * unit,
                           steps[random.below(slow ? 4 : 8)] * unit, ref});
    // The next field of the same struct.
    if (run.streams.size() > 1 && random.below(5) == 0) {
      const trace::HostStream& previous = run.streams.end()[-2];
      run.streams.back() = {previous.address / unit * unit + random.below(2) * unit,
                            previous.stride, ref};
    }
  }
  return run;
}

MadeProgram random_program(base::Random& random) {
  MadeProgram program;
  for (int ref = 0; ref < 6; ++ref)
    program.add_ref(static_cast<HostOp>(random.below(3)), 1 << random.below(5));
  program.add_ref(static_cast<HostOp>(random.below(3)), 1 + random.below(200));
  const uint32_t span = 128 << random.below(8);
  const bool threaded = random.below(2) == 0;
  for (uint32_t phases = 1 + random.below(3); phases > 0; --phases) {
    MadePhase& phase = program.phases.emplace_back();
    // More cores than a word has bits.
    for (uint32_t thread = 0, crowd = threaded && random.below(60) == 0 ? 70 : 0; thread < crowd;
         ++thread)
      phase[thread].push_back({3, {{heap + random.below(span), 8, random.below(6)}}});
    for (uint32_t threads = threaded ? 1 + random.below(4) : 1; threads > 0; --threads) {
      const uint32_t thread = threaded ? std::array{0, 0, 1, 2, 65, 257}[random.below(6)] : 0;
      for (uint32_t runs = random.below(threaded ? 5 : 10) + 1; runs > 0; --runs)
        phase[thread].push_back(random_run(program, span, random));
    }
  }
  return program;
}

std::vector<uint64_t> facts(HostTraffic traffic, size_t levels) {
  std::vector<uint64_t> all{traffic.loads, traffic.stores, traffic.dram.read_bytes,
                            traffic.dram.write_bytes, traffic.false_sharing};
  traffic.levels.resize(levels);
  for (const HostLevelCounts& level : traffic.levels) {
    all.insert(all.end(), {level.read_hits, level.read_misses, level.write_hits, level.write_misses,
                           level.write_backs, level.cold, level.capacity, level.conflict,
                           level.coherence, level.prefetches});
  }
  return all;
}

TEST(Host, EqualsTheNaiveModel) {
  const char* wanted = std::getenv("PERFCAST_RANDOM_PROGRAMS");
  for (uint64_t seed = 0; seed < (wanted != nullptr ? std::stoul(wanted) : 400); ++seed) {
    SCOPED_TRACE(seed);
    base::Random random(seed);
    const machines::Cpu cpu = random_cpu(random);
    const MadeProgram program = random_program(random);
    const HostOptions options{seed, random.below(6) == 0, 1 + random.below(2)};
    const HostSimulation fast = simulate(program, cpu, options);
    NaiveHost naive(program, cpu, seed, options.reuse);

    std::vector<HostTraffic> refs(fast.refs.size());
    std::vector<HostTraffic> threads(fast.threads.size());
    for (const auto& [who, traffic] : naive.traffic) {
      threads.at(who.first) += traffic;
      refs.at(who.second) += traffic;
    }
    const size_t levels = cpu.levels.size();
    for (size_t ref = 0; ref < refs.size(); ++ref)
      ASSERT_EQ(facts(fast.refs[ref], levels), facts(refs[ref], levels)) << "ref " << ref;
    for (size_t thread = 0; thread < threads.size(); ++thread)
      ASSERT_EQ(facts(fast.threads[thread], levels), facts(threads[thread], levels));

    ASSERT_EQ(fast.reuse.size(), options.reuse ? levels : 0);
    for (size_t level = 0; level < fast.reuse.size(); ++level) {
      std::vector<uint64_t> reads(fast.reuse[level].reads.size());
      EXPECT_EQ(fast.reuse[level].beyond, naive.distances[level][UINT64_MAX]);
      naive.distances[level].erase(UINT64_MAX);
      for (const auto& [distance, count] : naive.distances[level]) {
        size_t bin = 0;
        while (cachesim::ReuseHistogram::limit(bin) <= distance) ++bin;
        reads.at(bin) += count;
      }
      ASSERT_EQ(fast.reuse[level].reads, reads);
    }
  }
}

// Long enough for many turns, many lists for the second thread, and pages to be forgotten.
TEST(Host, SweepsAsArithmeticSays) {
  constexpr uint64_t lines = 1 << 21;
  MadeProgram program;
  const MadeRun sweep{8 * lines, {{heap, 8, program.add_ref(HostOp::update, 8)}}};
  program.phases = {{{0, {sweep, sweep}}}};
  machines::Cpu cpu{.levels = {level_of(64, 8), level_of(1024, 8)}};
  for (const unsigned threads : {1, 2}) {
    const HostTraffic traffic = simulate(program, cpu, {.threads = threads}).refs[0];
    EXPECT_EQ(traffic.levels[0].read_hits, 14 * lines);
    EXPECT_EQ(traffic.levels[0].write_hits, 16 * lines);
    EXPECT_EQ(traffic.levels[0].write_backs, 2 * lines);
    for (const HostLevelCounts& level : traffic.levels) {
      EXPECT_EQ(level.cold, lines);
      EXPECT_EQ(level.capacity, lines);
    }
    EXPECT_EQ(traffic.dram.read_bytes, 2 * lines * 64);
    EXPECT_EQ(traffic.dram.write_bytes, 2 * lines * 64);
  }
}

TEST(Host, ShortLivedThreadsTakeOverCoresAndTheirDirtyLinesReachMemory) {
  constexpr uint64_t lines = 100;
  constexpr uint32_t steps = 150;
  MadeProgram program;
  const uint32_t ref = program.add_ref(HostOp::update, 8);
  for (uint32_t thread = 0; thread < 4 * steps; ++thread) {
    if (thread % 4 == 0) program.phases.emplace_back();
    program.phases.back()[thread] = {{8 * lines, {{heap + thread % 4 * lines * 64, 8, ref}}}};
  }
  const HostSimulation result = simulate(program, {.levels = {level_of(64, 8), level_of(1024, 8)}});
  EXPECT_EQ(result.refs[ref].stores, 8 * lines * 4 * steps);
  EXPECT_EQ(result.refs[ref].levels[0].read_misses, 4 * lines);
  EXPECT_EQ(result.refs[ref].dram.write_bytes, 4 * lines * 64);
  EXPECT_EQ(result.peak_threads, 4);
  EXPECT_EQ(result.cores, 4);
}

TEST(Host, ForgetsNoLineThatMatters) {
  constexpr uint64_t lines = 1 << 22;
  MadeProgram program;
  const uint32_t ref = program.add_ref(HostOp::load, 8);
  const uint32_t lone = program.add_ref(HostOp::load, 8);
  // Every other line is used, and again 100 iterations later. The lone one has an odd set to
  // itself.
  const MadeRun once{1, {{64, 0, lone}}};
  const MadeRun sweep{lines / 2, {{heap + uint64_t{100} * 128, 128, ref}, {heap, 128, ref}}};
  const MadeRun between{1, {{heap + 64, 0, ref}, {heap, 0, ref}}};
  program.phases = {{{0, {once, sweep, between, once}}}};
  const HostSimulation result = simulate(program, {.levels = {level_of(64, 8)}});
  EXPECT_EQ(result.refs[ref].levels[0].read_hits, lines / 2 - 100);
  EXPECT_EQ(result.refs[ref].levels[0].cold, lines / 2 + 100 + 1);
  EXPECT_EQ(result.refs[ref].levels[0].capacity, 1);
  EXPECT_EQ(result.refs[lone].levels[0].read_hits, 1);
}

TEST(Host, TellsFalseSharingFromTrue) {
  for (const uint64_t gap : {0, 8, 64}) {
    MadeProgram program;
    const uint32_t ref = program.add_ref(HostOp::update, 8);
    program.phases = {{{0, {{10 * host_turn, {{heap, 0, ref}}}}},
                       {1, {{10 * host_turn, {{heap + gap, 0, ref}}}}}}};
    const HostSimulation result = simulate(program, {.levels = {level_of(64, 8)}});
    EXPECT_EQ(result.refs[0].levels[0].coherence, gap < 64 ? 18 : 0);
    EXPECT_EQ(result.refs[0].false_sharing, gap == 8 ? 18 : 0);
    EXPECT_EQ(result.strides[0].thread_gap, gap);
  }
}

TEST(Host, EachPrefetcherHidesItsOwnPattern) {
  const auto misses = [](Prefetcher::Kind kind, int64_t stride) {
    MadeProgram program;
    program.phases = {{{0, {{800, {{heap, stride, program.add_ref(HostOp::load, 8)}}}}}}};
    machines::Cpu cpu{.levels = {level_of(64, 8)}};
    cpu.levels[0].prefetcher.kind = kind;
    return simulate(program, cpu).refs[0].levels[0].read_misses;
  };
  EXPECT_EQ(misses(Prefetcher::Kind::none, 8), 100);
  EXPECT_EQ(misses(Prefetcher::Kind::next_line, 8), 1);
  EXPECT_EQ(misses(Prefetcher::Kind::next_line, 4000), 800);
  EXPECT_EQ(misses(Prefetcher::Kind::stride, -4000), 3);  // it takes two equal steps to learn one
}

TEST(Host, FindsTheLoopsHoweverTheRunsAreCut) {
  base::Random random(1);
  MadeProgram program;
  const uint32_t ref = program.add_ref(HostOp::load, 8);
  std::vector<MadeRun>& runs = program.phases.emplace_back()[0];
  for (uint64_t column = 0; column < 5 * 20; ++column) {
    for (uint32_t row = 0; row < 30; row += runs.back().iterations)
      runs.push_back(
          {1 + random.below(30 - row), {{heap + row * 800 + column % 20 * 8, 800, ref}}});
  }
  const StridePattern walk = simulate(program, {.levels = {level_of(4, 2)}}).strides[0];
  std::vector<std::pair<int64_t, double>> loops;
  for (const StrideLoop& loop : walk.loops) loops.emplace_back(loop.stride, loop.trips);
  EXPECT_EQ(walk.address, heap);
  EXPECT_EQ(loops, (decltype(loops){{800, 30}, {8, 20}, {0, 5}}));
}

TEST(Host, RefusesAnAddressThatNoTraceCanHave) {
  MadeProgram program;
  program.phases = {{{0, {{9, {{heap, int64_t{1} << 40, program.add_ref(HostOp::load, 8)}}}}}}};
  EXPECT_THROW(simulate(program, {.levels = {level_of(4, 2)}}), base::Error);
}

}  // namespace
}  // namespace perfcast::sched
