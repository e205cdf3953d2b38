// Small graphs whose schedules are worked out in the comments.

#include <gtest/gtest.h>

#include "tests/cpuside/roofline/scripted_dag.h"

namespace perfcast::roofline {
namespace {

using machines::Buffer;
using machines::Unit;

class ByHand : public testing::Test {
 protected:
  uint64_t cycles() { return dag.on(core).schedule.cycles; }
  uint64_t span(Activity any) { return dag.on(core).schedule.span(any); }
  void independent(Opcode opcode, int count) {
    for (int i = 0; i < count; ++i) dag.op(opcode);
  }
  void loads(int count, uint64_t step) {
    for (int i = 0; i < count; ++i) dag.load(4096 + i * step);
  }
  // L1 holds two lines of 64 bytes, L2 four and L3 eight.
  void with_caches() {
    core.line = 64;
    core.cache_bytes = {128, 256, 512};
    core.unit(Unit::l1_load).latency = 4;
    core.unit(Unit::l2).latency = 10;
    core.unit(Unit::l3).latency = 30;
    core.unit(Unit::memory).latency = 100;
  }

  ScriptedDag dag;
  machines::Core core = unlimited_core();
};

TEST_F(ByHand, Latency) {
  core.unit(Unit::add).latency = 3;
  core.unit(Unit::multiply).latency = 5;
  dag.op(Opcode::add, dag.op(Opcode::add, dag.op(Opcode::multiply)));
  const Analysis analysis = dag.on(core);
  EXPECT_EQ(analysis.schedule.cycles, 5 + 3 + 3);
  EXPECT_EQ(span(spanning(Unit::add)), 6);
  EXPECT_EQ(span(issuing(Unit::add)), 2);
  EXPECT_EQ(analysis.bottleneck.kind, Bottleneck::Kind::latency);
  EXPECT_EQ(analysis.bottleneck.unit, Unit::add);
}

TEST_F(ByHand, ThroughputAndParallelIssue) {
  core.unit(Unit::divide) = {true, 22, 0.22, 1};  // held for 5 cycles
  independent(Opcode::divide, 4);
  EXPECT_EQ(cycles(), 15 + 22);
  EXPECT_EQ(span(issuing(Unit::divide)), 20);
  core.unit(Unit::divide).lanes = 2;
  EXPECT_EQ(cycles(), 5 + 22);
  EXPECT_EQ(dag.on(core).schedule.use(Unit::divide).max_occupancy, 2);
}

TEST_F(ByHand, ALaterNodeFillsAHole) {
  core.unit(Unit::add) = {true, 3, 1, 1};
  dag.op(Opcode::add, dag.op(Opcode::add));  // cycles 0 and 3
  independent(Opcode::add, 3);               // 1, 2 and 4
  EXPECT_EQ(cycles(), 4 + 3);
}

TEST_F(ByHand, VectorsFmasAndSquareRoots) {
  core.unit(Unit::add) = {true, 3, 1, 1};
  core.unit(Unit::multiply) = {true, 5, 1, 1};
  core.unit(Unit::divide).latency = 20;
  dag.op(Opcode::square_root, dag.add({.opcode = Opcode::fma, .lanes = 4, .bytes = 32}));
  EXPECT_EQ(cycles(), 5 + 4 + 20);  // four lanes hold the adder for longer than its latency
  core.vector_bytes = 32;
  EXPECT_EQ(cycles(), 5 + 3 + 20);
  core.unit(Unit::fma) = {true, 4};
  core.unit(Unit::square_root) = {true, 15};
  EXPECT_EQ(cycles(), 4 + 15);
  EXPECT_EQ(dag.on(core).schedule.flops, 2 * 4 + 1);
}

TEST_F(ByHand, UnitsShareAPort) {
  core.unit(Unit::add).ports = core.unit(Unit::multiply).ports = 0b10;
  independent(Opcode::add, 10);
  independent(Opcode::multiply, 10);
  EXPECT_EQ(cycles(), 1);
  core.uses_ports = true;
  EXPECT_EQ(cycles(), 20);
  EXPECT_EQ(dag.on(core).bottleneck.kind, Bottleneck::Kind::ports);
  core.unit(Unit::multiply).ports = 0b11;
  EXPECT_EQ(cycles(), 10);
}

TEST_F(ByHand, AgusAndFetch) {
  loads(12, 8);
  core.agus = 2;
  EXPECT_EQ(cycles(), 6);
  core.agus = 0;
  core.fetch = 4;
  EXPECT_EQ(cycles(), 3);
  EXPECT_EQ(dag.on(core).bottleneck.kind, Bottleneck::Kind::fetch);
}

TEST_F(ByHand, ReorderBuffer) {
  core.unit(Unit::add).latency = 10;
  core.buffer(Buffer::reorder) = 2;
  independent(Opcode::add, 6);  // in pairs, at 0, 10 and 20
  EXPECT_EQ(cycles(), 30);
  EXPECT_EQ(span(stalling(Buffer::reorder)), 2 * 9);
}

TEST_F(ByHand, ReservationStation) {
  core.unit(Unit::divide).latency = 20;
  core.unit(Unit::multiply).latency = 5;
  const uint32_t quotient = dag.op(Opcode::divide);
  dag.op(Opcode::add, quotient);
  dag.op(Opcode::add, quotient);
  dag.op(Opcode::multiply);  // cannot enter while both additions wait
  EXPECT_EQ(cycles(), 21);
  core.buffer(Buffer::reservation) = 2;
  EXPECT_EQ(cycles(), 20 + 5);
  EXPECT_EQ(span(stalling(Buffer::reservation)), 19);
}

TEST_F(ByHand, LoadAndLineFillBuffers) {
  with_caches();
  loads(6, 64);
  EXPECT_EQ(cycles(), 100);
  core.buffer(Buffer::load) = 3;
  EXPECT_EQ(cycles(), 200);
  core.buffer(Buffer::line_fill) = 2;
  EXPECT_EQ(cycles(), 300);
  EXPECT_EQ(span(stalling(Buffer::line_fill)), 200);
}

TEST_F(ByHand, StoreBuffer) {
  core.unit(Unit::l1_store).latency = 4;
  core.buffer(Buffer::store) = 2;
  for (uint64_t i = 0; i < 5; ++i) dag.store(8 * i, 0);
  EXPECT_EQ(cycles(), 3 * 4);
}

TEST_F(ByHand, LevelsByReuseDistanceWithTrueCapacities) {
  with_caches();
  core.cache_bytes[2] = 6 * 64;
  loads(8, 64);
  for (const uint64_t line : {7, 6, 5, 4, 3, 2, 1}) dag.load(4096 + 64 * line);  // distances 1 to 7
  const Analysis analysis = dag.on(core);
  EXPECT_EQ(analysis.schedule.use(Unit::l1_load).ops, 2);
  EXPECT_EQ(analysis.schedule.use(Unit::l2).ops, 2);
  EXPECT_EQ(analysis.schedule.use(Unit::l3).ops, 2);
  EXPECT_EQ(analysis.schedule.use(Unit::memory).ops, 8 + 1);
  EXPECT_EQ(analysis.data_set_lines, 8);
}

TEST_F(ByHand, GranularityAndALineInFlight) {
  with_caches();
  core.unit(Unit::memory) = {true, 100, 8, 1, 64};  // a line holds the channel for 8 cycles
  loads(3, 64);
  EXPECT_EQ(cycles(), 16 + 100);
  dag.load(4096 + 128 + 8);  // a hit that waits for the last line
  EXPECT_EQ(cycles(), 116 + 4);
}

TEST_F(ByHand, X86OrderingSerialisesMisses) {
  with_caches();
  loads(4, 32);  // miss, hit, miss, hit
  EXPECT_EQ(cycles(), 104);
  core.x86_ordering = true;
  EXPECT_EQ(cycles(), 204);
}

TEST_F(ByHand, InOrder) {
  core.unit(Unit::add).latency = 3;
  core.unit(Unit::multiply).latency = 5;
  dag.op(Opcode::add, dag.op(Opcode::add));
  dag.op(Opcode::multiply);
  EXPECT_EQ(cycles(), 6);
  core.in_order = true;
  EXPECT_EQ(cycles(), 3 + 5);
}

TEST_F(ByHand, WarmCache) {
  with_caches();
  for (int call = 0; call < 2; ++call) {
    dag.op(Opcode::enter);
    loads(2, 64);
  }
  core.warm = true;
  EXPECT_EQ(cycles(), 4);
  EXPECT_EQ(dag.on(core).schedule.memory_ops, 2);
}

TEST_F(ByHand, Prefetcher) {
  with_caches();
  dag.load(4096 + 64, dag.load(4096));
  EXPECT_EQ(cycles(), 200);
  core.prefetcher.kind = machines::Prefetcher::Kind::next_line;
  EXPECT_EQ(cycles(), 100 + 30);  // the second line has been in L3 since cycle 70
}

TEST_F(ByHand, RegisterFile) {
  core.register_file = 2;
  const uint32_t first = dag.op(Opcode::add, dag.load(4096), dag.load(4096));
  EXPECT_EQ(dag.on(core).schedule.memory_ops, 1);
  EXPECT_EQ(dag.on(core).schedule.use(Unit::registers).ops, 1);
  independent(Opcode::multiply, 2);
  dag.op(Opcode::add, first);  // load 0, add 1, spill and reload 2, add 3
  EXPECT_EQ(dag.on(core).spills, 1);
  EXPECT_EQ(cycles(), 4);
}

TEST_F(ByHand, ADependenceThroughMemoryIsBytewise) {
  core.unit(Unit::divide).latency = 20;
  dag.store(4096, dag.op(Opcode::divide), 4);
  dag.op(Opcode::divide, dag.load(4100, 0, 4));
  EXPECT_EQ(cycles(), 21);
  dag.op(Opcode::divide, dag.load(4099, 0, 1));
  EXPECT_EQ(cycles(), 20 + 1 + 20);
}

TEST_F(ByHand, DependencesThroughAnAddressAndACast) {
  core.unit(Unit::divide).latency = 20;
  const uint32_t index = dag.op(Opcode::convert, dag.op(Opcode::divide));
  dag.op(Opcode::divide, dag.op(Opcode::convert, index));
  EXPECT_EQ(cycles(), 40);
  dag.op(Opcode::divide, dag.load(4096, dag.op(Opcode::forward, dag.op(Opcode::integer, index))));
  EXPECT_EQ(cycles(), 20 + 1 + 20);
  core.unit(Unit::integer) = {true, 2};
  EXPECT_EQ(cycles(), 20 + 2 + 1 + 20);
}

TEST_F(ByHand, Sensitivity) {
  core.unit(Unit::add) = {true, 4, 1, 1};
  independent(Opcode::multiply, 200);  // so that the adder is first used in a later batch
  uint32_t sum = 0;
  for (int i = 0; i < 100; ++i) sum = dag.op(Opcode::add, sum);
  const std::vector<Sensitivity> ranked = dag.on(core, true).sensitivities;
  ASSERT_EQ(ranked.size(), 2);
  EXPECT_EQ(ranked[0].change, Sensitivity::Change::half_latency);
  EXPECT_EQ(ranked[0].cycles, 200);
  EXPECT_EQ(ranked[1].cycles, 400);
}

TEST_F(ByHand, TheWindowOfACoreWithoutLimitsIsDeclared) {
  core.unit(Unit::divide).latency = 1000;
  uint32_t last = 0;
  for (int i = 0; i < 2000; ++i) last = dag.op(Opcode::divide, last);
  EXPECT_EQ(cycles(), 2'000'000);
  EXPECT_TRUE(dag.on(core).schedule.window_reached);
}

}  // namespace
}  // namespace perfcast::roofline
