#include <gmock/gmock.h>

#include "base/error.h"
#include "machines/reader.h"
#include "machines/this_cpu.h"

namespace perfcast::machines {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class CpuFile : public testing::Test {
 protected:
  Cpu load(const std::string& text) {
    base::write_file(folder_.path() / "mine.toml", text);
    return load_cpu(folder_.path() / "mine.toml");
  }
  // A folder as Linux has for each cache.
  void add_cache(const char* type, int level, const char* size, const char* ways,
                 const char* users) {
    const base::Path cache = folder_.path() / fmt::format("cache/index{}", caches_++);
    std::filesystem::create_directories(cache);
    std::filesystem::create_directories(folder_.path() / "topology");
    base::write_file(folder_.path() / "topology/thread_siblings_list", "0,8\n");
    for (const auto& [name, value] :
         std::map<std::string, std::string>{{"type", type},
                                            {"level", std::to_string(level)},
                                            {"size", size},
                                            {"ways_of_associativity", ways},
                                            {"coherency_line_size", "64"},
                                            {"shared_cpu_list", users}}) {
      if (!value.empty()) base::write_file(cache / name, value + "\n");
    }
  }
  std::string described() {
    base::write_file(folder_.path() / "cpuinfo", "model\t: 1\nmodel name\t: A \"fast\" one\n");
    return this_cpu_text(folder_.path(), folder_.path() / "cpuinfo");
  }

 private:
  base::TemporaryDirectory folder_;
  int caches_ = 0;
};

std::vector<bool> sharing(const Cpu& cpu) {
  std::vector<bool> shared;
  shared.reserve(cpu.levels.size());
  for (const CpuLevel& level : cpu.levels) shared.push_back(level.shared);
  return shared;
}

TEST(CpuPresets, ShareOnlyL3AndDoNotPrefetch) {
  EXPECT_THAT(preset_names(Kind::cpu),
              testing::IsSupersetOf({"host", "ideal", "sandybridge", "skylake", "zen3"}));
  EXPECT_THAT(preset_names(Kind::cpu), testing::Each(testing::Ne("a100")));
  for (const char* name : {"sandybridge", "skylake", "zen3"}) {
    const Cpu cpu = load_cpu(name);
    EXPECT_THAT(sharing(cpu), ElementsAre(false, false, true)) << name;
    EXPECT_EQ(cpu.levels[0].sets(), 4096 / 64) << name;  // a way is one page
    for (const CpuLevel& level : cpu.levels)
      EXPECT_EQ(level.prefetcher.kind, Prefetcher::Kind::none);
  }
}

TEST(CpuOverrides, ShareTheLastOfSeveralLevels) {
  EXPECT_THAT(sharing(load_cpu("zen3", {.caches = {"L1=32K,8,64"}})), ElementsAre(false));
  const Cpu cpu = load_cpu("zen3", {.caches = {"L1=32K,8,64", "L2=1M,16,64"},
                                    .sets = {"l2.prefetch=Stride", "L2.prefetch_distance=4"}});
  EXPECT_THAT(sharing(cpu), ElementsAre(false, true));
  EXPECT_EQ(cpu.levels[1].prefetcher.kind, Prefetcher::Kind::stride);
  EXPECT_EQ(cpu.levels[1].prefetcher.distance, 4);
}

TEST(CpuOverrides, GoToTheKindThatTheyName) {
  const Overrides all{.sets = {"CPU.L1.size=16K", "gpu.sms=2", "L1.ways=4"}};
  EXPECT_THAT(overrides_for(Kind::cpu, all, false).sets, ElementsAre("L1.size=16K"));
  EXPECT_THAT(overrides_for(Kind::gpu, all, true).sets, ElementsAre("sms=2", "L1.ways=4"));
}

TEST_F(CpuFile, InheritsItsKind) {
  const Cpu cpu = load("extends = 'skylake'\nL2.ways = 8\n");
  EXPECT_EQ(cpu.levels[1].sets(), 256 * 1024 / 64 / 8);
}

TEST_F(CpuFile, ErrorsNameFileLineAndKey) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"extends = 'zen3'\nL1.sector = 32\n", "mine.toml:2: L1.sector: unknown key"},
           {"extends = 'zen3'\nL1.shared = true\n", "mine.toml:2: L1.shared: L1 is shared, so L2"},
           {"extends = 'zen3'\nL2.prefetch = true\n", "is not one of none, next-line, stride"},
           {"extends = 'v100'\nkind = 'cpu'\n", "mine.toml:2: kind: it extends v100, which is a"},
           {"extends = 'v100'\n", "mine.toml is a GPU, and a CPU is needed"},
           {"kind = 'cpu'\n", "L1.size, L1.line, L1.ways must be set"}}) {
    EXPECT_THAT([&] { load(text); }, ThrowsMessage<base::Error>(HasSubstr(message))) << text;
  }
}

TEST_F(CpuFile, FromLinuxHasTheDataCaches) {
  add_cache("Data", 1, "48K", "12", "0,8");
  add_cache("Instruction", 1, "32K", "8", "0,8");
  add_cache("Unified", 2, "2048K", "16", "0,8");
  add_cache("Unified", 3, "1000K", "15", "0-15");
  const Cpu cpu = load(described());
  EXPECT_EQ(cpu.title, "A fast one");
  EXPECT_THAT(sharing(cpu), ElementsAre(false, false, true));
  EXPECT_EQ(cpu.levels[0].size, 48 * 1024);
  EXPECT_EQ(cpu.levels[2].sets(), 1000 * 1024 / (15 * 64));
}

TEST_F(CpuFile, FromLinuxHasNoLevelUnlessAllAreDescribed) {
  EXPECT_THAT(described(), Not(HasSubstr("[L1]")));
  add_cache("Data", 1, "32K", "8", "0,8");
  EXPECT_THAT(described(), HasSubstr("[L1]"));
  add_cache("Unified", 2, "1024K", "", "0,8");
  EXPECT_THAT(described(), Not(HasSubstr("[L1]")));
}

}  // namespace
}  // namespace perfcast::machines
