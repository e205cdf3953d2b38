#include <gmock/gmock.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "machines/calibrate/fit.h"
#include "machines/erm_options.h"
#include "machines/reader.h"

namespace perfcast::machines {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Words = std::vector<std::string>;

Cpu load_text(const std::string& text) {
  const base::TemporaryDirectory folder;
  base::write_file(folder.path() / "mine.toml", text);
  return load_cpu(folder.path() / "mine.toml");
}

Core with_options(const char* preset, const std::string& line) {
  Words words = base::split(line, ' ');
  Cpu cpu = load_cpu(preset);
  apply_erm_options(cpu, take_erm_options(words));
  EXPECT_THAT(words, ElementsAre());
  return cpu.core;
}

auto figures(const ExecutionUnit& unit) {
  return std::tuple(unit.exists, unit.latency, unit.throughput, unit.lanes, unit.granularity,
                    unit.ports);
}

TEST(CorePresets, SandyBridgeIsIdealWithErmsOptions) {
  const Core typed = with_options(
      "ideal",
      "-execution-units-latency={3,5,22,1,1,1,0,4,4,12,30,100} "
      "-execution-units-throughput=1,1,0.22,1,1,1,-1,8,8,32,32,8 "
      "-execution-units-parallel-issue 1 1 1 1 1 2 -1 2 1 1 1 1 "
      "--mem-access-granularity 8,8,8,64,64,64 -memory-word-size=8 -cache-line-size=64 "
      "-l1-cache-size=32768 -l2-cache-size=262144 -llc-cache-size=20971520 "
      "-instruction-fetch-bandwidth=4 -reservation-station-size=54 -reorder-buffer-size=168 "
      "-load-buffer-size=64 -store-buffer-size=36 -line-fill-buffer-size=10 -register-file-size=0 "
      "-constraint-ports -constraint-ports-x86=1 -constraint-agus true -x86-memory-model "
      "-spatial-prefetcher=0 -warm-cache=false -in-order-execution 0 -report-only-performance=0");
  const Core preset = load_cpu("sandybridge").core;
  for (size_t unit = 0; unit < unit_count; ++unit)
    EXPECT_EQ(figures(typed.units[unit]), figures(preset.units[unit])) << unit_names[unit];
  const auto rest = [](const Core& core) {
    return std::tuple(core.buffers, core.cache_bytes, core.line, core.word, core.fetch,
                      core.uses_ports, core.agus, core.x86_ordering, core.prefetcher.kind,
                      core.warm);
  };
  EXPECT_EQ(rest(typed), rest(preset));
}

TEST(CorePresets, IdealHasNoCachesUntilItIsGivenSome) {
  EXPECT_THAT(load_cpu("ideal").core.cache_bytes, ElementsAre(0, 0, 0));
  EXPECT_THAT([] { load_cpu_with_caches("ideal"); },
              ThrowsMessage<base::UsageError>(HasSubstr("ideal has no caches")));
  const Core core = load_cpu_with_caches("ideal", {.caches = {"L1=1K,2,64"}}).core;
  EXPECT_THAT(core.cache_bytes, ElementsAre(1024, 0, 0));
  EXPECT_EQ(core.line, 64);
}

TEST(CoreFile, TakesItsCachesFromTheLevels) {
  const Core core = load_cpu("zen3", {.sets = {"L2.size=1M", "L2.latency=14", "dram.latency=9",
                                               "units.fma.exists=false", "buffers.reorder=0"}})
                        .core;
  EXPECT_THAT(core.cache_bytes, ElementsAre(32 << 10, 1 << 20, 32 << 20));
  EXPECT_EQ(core.unit(Unit::l2).latency, 14);
  EXPECT_EQ(core.unit(Unit::memory).latency, 9);
  EXPECT_FALSE(core.unit(Unit::fma).exists);
  EXPECT_EQ(core.buffer(Buffer::reorder), 0);
}

TEST(CoreFile, SaysWhoseCoreItBorrows) {
  const std::string caches = "kind = 'cpu'\nL1 = {size = '16K', ways = 4, line = 64}\n";
  EXPECT_EQ(load_text(caches).core_sources, "the preset skylake, assumed");
  const Cpu cpu = load_text(caches + "core = {like = 'zen3', fetch = 2}\n");
  EXPECT_EQ(cpu.core_sources, "the preset zen3, assumed");
  EXPECT_EQ(cpu.core.fetch, 2);
  EXPECT_EQ(cpu.core.buffer(Buffer::reorder), 256);
  EXPECT_THAT(cpu.core.cache_bytes, ElementsAre(16 << 10, 0, 0));
}

TEST(CoreFile, ErrorsNameLineAndKey) {
  std::string cores;
  for (const std::string& name : preset_names(Kind::cpu)) {
    if (name != "host") cores += (cores.empty() ? "" : ", ") + name;
  }
  for (const auto& [line, message] : std::map<std::string, std::string>{
           {"buffers.reservation = 0", "needs a reservation station"},
           {"buffers.load = 0", "needs a load buffer"},
           {"core.agus = 256", "from 0 to 255"},
           {"core.like = 'host'", "is not one of " + cores},
           {"units.add.ports = [16]", "up to 15"},
           {"units.add.lanes = 9", "makes more than 16"},
           {"units.add.latency = 100001", "from 1 to 100000"},
           {"units.l2.latency = 3", "unknown key"},
           {"units.l2.granularity = 0", "is not a size"},
           {"units.l2 = {throughput = 0.01, granularity = 4096}", "more than 100000 cycles"}}) {
    EXPECT_THAT(
        [&] { load_text("extends = 'zen3'\n" + line); },
        ThrowsMessage<base::Error>(AllOf(
            HasSubstr("mine.toml:2: " + line.substr(0, line.find(' '))), HasSubstr(message))));
  }
}

TEST(ErmOptions, LeaveOtherWordsAndJoinRepeatedLists) {
  Words words{"-m",
              "zen3",
              "-warm-cache",
              "--full",
              "-mem-access-granularity=8",
              "--function",
              "f",
              "-mem-access-granularity=16",
              "-reorder-buffer-size",
              "-1",
              "function"};
  EXPECT_THAT(take_erm_options(words), ElementsAre("warm-cache=1", "mem-access-granularity=8,16",
                                                   "function=f", "reorder-buffer-size=-1"));
  EXPECT_THAT(words, ElementsAre("-m", "zen3", "--full", "function"));
}

TEST(ErmOptions, AddPortsForMoreLanes) {
  const Core core =
      with_options("sandybridge", "-execution-units-parallel-issue=3,-1,1,1,1,2,-1,2,1,1,1,1");
  EXPECT_EQ(core.unit(Unit::add).ports, 0b11000010);  // 0 to 5 were taken
  EXPECT_EQ(core.unit(Unit::multiply).ports, 0);
}

TEST(ErmOptions, ReplaceAStreamPrefetcherWithErms) {
  const Core core = with_options("zen3", "-spatial-prefetcher -prefetch-level=2");
  EXPECT_EQ(core.prefetcher.kind, Prefetcher::Kind::next_line);
  EXPECT_EQ(std::tuple(core.prefetcher.dispatch, core.prefetcher.level, core.prefetcher.target,
                       core.prefetcher.distance),
            std::tuple(1, 2, 4, 1));
}

TEST(ErmOptions, ErrorsNameTheOption) {
  for (const auto& [line, message] : std::map<std::string, std::string>{
           {"-cache-line-size=48", "not a power of two"},
           {"-execution-units-latency=1,2", "has 2 values, and needs 12"},
           {"-execution-units-throughput=0,1,1,1,1,1,1,1,1,1,1,1", "'0' is not a number"},
           {"-address-generation-units=256", "from 0 to 255"},
           {"-reservation-station-size=0", "needs a reservation station"},
           {"-warm-cache=maybe", "is not true, false"},
           {"-l1-cache-size", "needs a value"}}) {
    EXPECT_THAT([&] { with_options("sandybridge", line); },
                ThrowsMessage<base::UsageError>(
                    AllOf(HasSubstr(line.substr(0, line.find('='))), HasSubstr(message))));
  }
}

TEST(Calibration, IsFittedToWholeCyclesAndLanes) {
  const Cpu cpu = fit(load_cpu("zen3"), {.units = {{Unit::add, {3.02, 1.97}},
                                                   {Unit::divide, {13.4, 0.24}},
                                                   {Unit::l1_store, {0, 1.98}}},
                                         .fetch = 5.9,
                                         .forwarding = 9.1,
                                         .vector_bytes = 32,
                                         .vector_adds = 0.99,
                                         .vector_stores = 1.01,
                                         .levels = {{4.1, 64}, {12, 31.5}, {50, 25.6}, {400, 8}},
                                         .usable_bytes = 10'000'000});
  const Core& core = cpu.core;
  const auto lanes = [&](Unit unit) {
    return std::pair(core.unit(unit).lanes, core.unit(unit).throughput);
  };
  EXPECT_EQ(lanes(Unit::add), std::pair(2U, 1.0));
  EXPECT_EQ(lanes(Unit::divide), std::pair(1U, 0.25));
  EXPECT_EQ(lanes(Unit::l1_store), std::pair(2U, 16.0));
  EXPECT_EQ(lanes(Unit::l2), std::pair(1U, 32.0));
  EXPECT_EQ(lanes(Unit::l3), std::pair(2U, 64.0 / 5));
  EXPECT_FALSE(core.unit(Unit::fma).exists);
  EXPECT_EQ(core.vector_bytes, 16);
  EXPECT_EQ(core.store_forwarding, 9 - 4);
  EXPECT_EQ(core.prefetcher.distance, 400 * 8 / 64);
  EXPECT_EQ(cpu.levels[2].size, 10'000'000 / 1024 * 1024);
}

}  // namespace
}  // namespace perfcast::machines
