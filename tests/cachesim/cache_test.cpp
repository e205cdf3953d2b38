// The properties are checked on streams drawn from fixed seeds, so a failure names its own case.

#include <gtest/gtest.h>

#include <bit>
#include <numeric>
#include <set>

#include "cachesim/reuse.h"
#include "tests/cachesim/naive_cache.h"

namespace perfcast::cachesim {
namespace {

using machines::CacheLevel;
using machines::Indexing;
using machines::Replacement;
using machines::WritePolicy;

CacheLevel level_of(uint32_t sets, uint32_t ways, Replacement policy = Replacement::lru) {
  return {
      .size = uint64_t{sets} * ways * 64, .ways = ways, .line = 64, .sector = 64, .policy = policy};
}

// One letter a line: 'h' for a hit, and 'c' (cold), 'p' (capacity) or 'f' (conflict) for a miss.
std::string read_all(const CacheLevel& level, const std::vector<uint64_t>& lines) {
  Cache cache(level, 1);
  std::string letters;
  for (const uint64_t line : lines) {
    const Outcome outcome = cache.read(line, 1);
    letters += outcome.missed == 0     ? 'h'
               : outcome.cold != 0     ? 'c'
               : outcome.conflict != 0 ? 'f'
                                       : 'p';
  }
  return letters;
}

TEST(Cache, TellsTheThreeKindsOfMiss) {
  EXPECT_EQ(read_all(level_of(2, 1), {0, 2, 0, 0}), "ccfh");      // two lines, one set
  EXPECT_EQ(read_all(level_of(1, 2), {0, 1, 2, 0, 2}), "cccph");  // three lines, two ways
}

TEST(Cache, EachPolicyEvictsItsOwnVictim) {
  // Line 0 came first, 1 is the least recently used, 2 the least often, and 3 the most recently.
  const std::vector<uint64_t> start{0, 1, 1, 1, 2, 3, 0, 0, 3, 9};
  for (const auto& [policy, victim] : {std::pair{Replacement::fifo, 0U},
                                       {Replacement::lru, 1U},
                                       {Replacement::lfu, 2U},
                                       {Replacement::mru, 3U},
                                       {Replacement::plru, 1U}}) {
    for (uint64_t line = 0; line < 4; ++line) {
      std::vector<uint64_t> lines = start;
      lines.push_back(line);
      EXPECT_EQ(read_all(level_of(1, 4, policy), lines).back() != 'h', line == victim)
          << static_cast<int>(policy) << " " << line;
    }
  }
}

auto facts(const Outcome& outcome) {
  const bool evicts = outcome.evicted.sectors != 0;
  return std::array<uint64_t, 8>{outcome.missed,
                                 outcome.cold,
                                 outcome.conflict,
                                 outcome.fetch,
                                 outcome.passes ? 1U : 0U,
                                 outcome.evicted.sectors,
                                 evicts ? outcome.evicted.line : 0,
                                 evicts ? outcome.evicted.writer : 0};
}

class EveryPolicy : public testing::TestWithParam<std::tuple<Replacement, WritePolicy>> {};

TEST_P(EveryPolicy, EqualsTheNaiveCache) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    base::Random random(seed);
    const uint32_t slices = 1 + random.below(3);
    const uint32_t sets = slices * (1 + random.below(8));
    CacheLevel level = level_of(sets, 1 + random.below(7), std::get<0>(GetParam()));
    level.write = std::get<1>(GetParam());
    level.slices = slices;
    level.sector = 64 >> random.below(4);
    level.index = static_cast<Indexing>(random.below(3));
    level.write_fetch = random.below(2) == 0;
    for (int i = 0; i < 5; ++i) level.victims.push_back(random.below(level.ways));
    const uint32_t lines = 2 + random.below(3 * level.lines());
    const uint64_t stride = seed % 3 == 0 ? 4099 : seed % 3 == 1 ? 64 : 1;
    Cache fast(level, seed);
    NaiveCache naive(level, seed, lines);
    for (uint32_t step = 0; step < 1000; ++step) {
      const uint64_t line = stride * random.below(1 + random.below(lines));
      const Sectors sectors = 1 + random.below((1U << (level.line / level.sector)) - 1);
      const bool writes = random.below(3) == 0;
      Outcome outcome;
      if (writes) {
        outcome = fast.write(line, sectors, step);
      } else if (fast.try_read(line, sectors) == nullptr) {
        outcome = fast.read(line, sectors);
      }
      ASSERT_EQ(facts(outcome), facts(naive.access(line, sectors, writes, step)))
          << "seed " << seed << ", step " << step;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Cache, EveryPolicy,
    testing::Combine(testing::Values(Replacement::lru, Replacement::fifo, Replacement::lfu,
                                     Replacement::mru, Replacement::random, Replacement::plru,
                                     Replacement::cycle),
                     testing::Values(WritePolicy::back, WritePolicy::back_no_allocate,
                                     WritePolicy::through, WritePolicy::through_no_allocate,
                                     WritePolicy::evict)));

TEST(Cache, PreloadedLinesHitAndAreColdOnceGone) {
  Cache cache(level_of(1, 2), 1);
  for (const uint64_t line : {0, 1, 2}) cache.preload(line, 1);
  EXPECT_EQ(cache.read(2, 1).missed, 0);
  EXPECT_EQ(cache.read(0, 1).cold, 1);
}

TEST(SetIndex, FollowsItsFormulas) {
  CacheLevel fermi = level_of(32, 4);
  fermi.index = Indexing::exclusive_or;
  fermi.xor_bits = {6, 7, 8, 10, 12};
  CacheLevel folded = level_of(16, 1);
  folded.index = Indexing::exclusive_or;
  CacheLevel polynomial = level_of(8, 1);
  polynomial.index = Indexing::polynomial;
  const std::array indices{SetIndex(level_of(12, 1)), SetIndex(fermi), SetIndex(folded),
                           SetIndex(polynomial)};
  // The powers of x modulo x^3 + x + 1 repeat after seven.
  const std::array<uint32_t, 7> powers{1, 2, 4, 3, 6, 7, 5};
  for (uint32_t line = 0; line < 1 << 16; line += 7) {
    const auto bit = [&](int n) { return line >> n & 1; };
    uint32_t remainder = 0;
    for (int n = 0; n < 16; ++n) remainder ^= bit(n) * powers[n % 7];
    ASSERT_EQ(indices[0](line), line % 12);
    ASSERT_EQ(indices[1](line),
              (line & 31) ^ (bit(6) | bit(7) << 1 | bit(8) << 2 | bit(10) << 3 | bit(12) << 4));
    ASSERT_EQ(indices[2](line), (line ^ line >> 4 ^ line >> 8 ^ line >> 12) & 15);
    ASSERT_EQ(indices[3](line), remainder);
  }
}

TEST(SetIndex, AnAlignedRunFillsEverySet) {
  for (const Indexing indexing : {Indexing::modulo, Indexing::exclusive_or, Indexing::polynomial}) {
    for (const auto& [slices, sets] : {std::pair{1U, 64U}, {1U, 20U}, {12U, 64U}, {10U, 7U}}) {
      CacheLevel level = level_of(slices * sets, 1);
      level.slices = slices;
      level.index = indexing;
      const SetIndex index(level);
      std::set<uint32_t> used;
      for (uint64_t line = 0; line < level.sets(); ++line)
        used.insert(index(12345 * level.sets() + line));
      EXPECT_EQ(used.size(), level.sets());
      EXPECT_EQ(*used.rbegin(), level.sets() - 1);
    }
  }
}

TEST(ReuseProfiler, GivesTheMissesOfEveryFullyAssociativeCache) {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    base::Random random(seed);
    CacheLevel level = level_of(1, 1);
    level.sector = seed % 2 == 0 ? 16 : 64;
    ReuseProfiler stack(48);
    std::vector<PlainCache> caches;
    caches.reserve(stack.histogram().reads.size());
    for (size_t bin = 0; bin < stack.histogram().reads.size(); ++bin)
      caches.emplace_back(fully_associative(level, ReuseHistogram::limit(bin)), 0);
    std::vector<uint64_t> misses(caches.size());
    for (int step = 0; step < 5000; ++step) {  // long enough to renumber, and to forget lines
      const uint64_t line = random.below(1 + random.below(120));
      const Sectors sectors = 1 + random.below((1U << (level.line / level.sector)) - 1);
      const bool writes = random.below(4) == 0;
      stack.access(line, sectors, !writes);
      for (size_t bin = 0; bin < caches.size(); ++bin) {
        const Sectors missed = caches[bin].access(line, sectors, writes, 0).missed;
        if (!writes) misses[bin] += std::popcount(missed);
      }
    }
    const ReuseHistogram& histogram = stack.histogram();
    ASSERT_EQ(ReuseHistogram::limit(caches.size() - 1), 48);
    for (size_t bin = 0; bin < caches.size(); ++bin) {
      EXPECT_EQ(std::accumulate(histogram.reads.begin() + bin + 1, histogram.reads.end(),
                                histogram.beyond),
                misses[bin])
          << seed << " " << bin;
    }
  }
}

}  // namespace
}  // namespace perfcast::cachesim
