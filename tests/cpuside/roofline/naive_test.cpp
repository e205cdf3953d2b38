#include <gtest/gtest.h>

#include "base/hash.h"
#include "cachesim/distances.h"
#include "tests/cpuside/roofline/naive_scheduler.h"
#include "tests/cpuside/roofline/scripted_dag.h"

namespace perfcast::roofline {
namespace {

using machines::Unit;

machines::Core random_core(base::Random& random) {
  const auto perhaps = [&](uint32_t most) {
    return random.below(3) == 0 ? 0 : 1 + random.below(most);
  };
  machines::Core core = unlimited_core();
  for (size_t i = 0; i < core.units.size(); ++i) {
    const bool channel = is_channel(static_cast<Unit>(i));
    machines::ExecutionUnit& unit = core.units[i];
    unit.exists = unit.exists || random.below(2) == 0;
    unit.latency = 1 + random.below(channel && i > 8 ? 90 : 6);
    unit.throughput = perhaps(4) * (channel ? 4 : 0.25);
    unit.lanes = perhaps(3);
    unit.granularity = 4U << random.below(4);
    unit.ports = random.below(16);
  }
  for (uint32_t& size : core.buffers) size = perhaps(12);
  core.line = 32;
  core.cache_bytes = {32 * (1 + random.below(4)), 32 * random.below(12), 32 * random.below(30)};
  core.fetch = perhaps(4);
  core.agus = perhaps(2);
  core.store_forwarding = perhaps(3);
  core.uses_ports = random.below(2) == 0;
  core.x86_ordering = random.below(3) == 0;
  core.in_order = random.below(6) == 0;
  core.prefetcher.kind = static_cast<machines::Prefetcher::Kind>(random.below(2));
  core.prefetcher.dispatch = random.below(3);
  core.prefetcher.level = 1 + random.below(3);
  core.prefetcher.target = 2 + random.below(3);
  return core;
}

TEST(Scheduler, EqualsTheNaiveOne) {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    base::Random random(seed);
    const machines::Core core = random_core(random);
    const uint32_t reach = 2 + random.below(40);
    const uint32_t bytes_of_data = 64U << random.below(8);
    ScriptedDag dag;
    NaiveScheduler naive(core);
    for (uint32_t count = 0; count < (seed % 25 == 0 ? 1500 : 250); ++count) {
      const auto operand = [&] {
        return random.below(2) * (count - std::min(count, random.below(reach)));
      };
      const uint16_t bytes = 1U << random.below(6);
      dag.add({.opcode = std::array{Opcode::add, Opcode::multiply, Opcode::divide, Opcode::integer,
                                    Opcode::forward, Opcode::load, Opcode::load,
                                    Opcode::store}[random.below(8)],
               .lanes = static_cast<uint16_t>(1 + random.below(2)),
               .bytes = bytes,
               .operands = {operand(), operand()},
               .address = uint64_t{random.below(bytes_of_data / bytes)} * bytes});
      naive.take(dag.nodes.back());
    }
    const Schedule expected = naive.finish();
    const Schedule actual = dag.on(core).schedule;
    ASSERT_EQ(actual.cycles, expected.cycles) << "seed " << seed;
    ASSERT_EQ(actual.activities, expected.activities) << "seed " << seed;
    ASSERT_EQ(actual.port_uses, expected.port_uses) << "seed " << seed;
    for (size_t i = 0; i < machines::unit_count; ++i) {
      ASSERT_EQ(actual.units[i].nodes, expected.units[i].nodes) << "seed " << seed;
      ASSERT_EQ(actual.units[i].max_occupancy, expected.units[i].max_occupancy) << "seed " << seed;
    }
  }
}

TEST(ReuseDistances, EqualAStacks) {
  base::Random random(1);
  cachesim::ReuseDistances distances;
  std::vector<uint64_t> stack;  // the most recent last
  for (int i = 0; i < 200'000; ++i) {
    const uint64_t line = random.below(random.below(8) == 0 ? 700 : 12) * 1001;
    const auto found = std::find(stack.rbegin(), stack.rend(), line);
    const bool is_new = found == stack.rend();
    ASSERT_EQ(distances.use(distances.number_of(line)),
              is_new ? UINT32_MAX : found - stack.rbegin() + 1);
    if (!is_new) stack.erase(found.base() - 1);
    stack.push_back(line);
  }
  EXPECT_EQ(distances.lines_used(), stack.size());
}

}  // namespace
}  // namespace perfcast::roofline
