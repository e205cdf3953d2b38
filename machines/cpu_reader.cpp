#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "machines/core_reader.h"
#include "machines/description.h"
#include "machines/levels.h"
#include "machines/this_cpu.h"

namespace perfcast::machines {
namespace {

constexpr std::array<uint32_t, 4> default_latencies{4, 12, 40, 100};

CpuLevel read_cpu_level(Settings& settings, unsigned number, bool last) {
  CpuLevel level{{.name = level_name(number), .latency = default_latencies.at(number - 1)}};
  read_level(settings, number, level);
  level.shared = settings.flag(key_of(level, "shared"), last && number > 1);
  level.prefetcher = read_prefetcher(settings, level.name, PrefetcherOf::cache);
  return level;
}

void read_levels(Settings& settings, Cpu& cpu) {
  const unsigned levels = count_levels(settings);
  if (levels == 1 && settings.text("L1.size", "") == "0") {
    settings.text("L1.ways", "");  // of use once --set gives a size
    return;
  }
  for (unsigned number = 1; number <= levels; ++number)
    cpu.levels.push_back(read_cpu_level(settings, number, number == levels));
}

void check_cpu(const Settings& settings, const Cpu& cpu) {
  const CpuLevel* above = nullptr;
  for (const CpuLevel& level : cpu.levels) {
    check_geometry(settings, level);
    if (above != nullptr && above->shared && !level.shared) {
      settings.reject({key_of(level, "shared"), key_of(*above, "shared")},
                      fmt::format("{} is shared, so {} must be too", above->name, level.name));
    }
    above = &level;
  }
}

}  // namespace

Cpu load_cpu(const std::string& name, const Overrides& overrides) {
  Settings settings = settings_of(name, Kind::cpu);
  if (!describes_core(settings)) settings.add_option("core.like", "skylake", "the default");
  auto cpu = begin_reading<Cpu>(settings, name, overrides);
  base::require(base::lower_case(name) != this_cpu_name || !settings.keys_in("L1").empty(),
                "this machine does not describe its caches in {}; name a CPU, as in -m zen3, or "
                "give its caches with --cache",
                this_cpu_folder);
  read_levels(settings, cpu);
  cpu.dram_latency = settings.count("dram.latency", 1, max_cycles, 200);
  inherit_core(settings);
  read_core(settings, cpu);
  settings.finish("`perfcast machines zen3 --toml` shows a whole description");
  check_cpu(settings, cpu);
  if (const auto fault = complete_core(cpu.core)) settings.reject(fault->keys, fault->why);
  return cpu;
}

Cpu load_cpu_with_caches(const std::string& name, const Overrides& overrides) {
  Cpu cpu = load_cpu(name, overrides);
  base::require<base::UsageError>(!cpu.levels.empty(),
                                  "{} has no caches to report on; name another CPU, as in -m zen3, "
                                  "or give it caches, as in --cache L1=32K,8,64",
                                  name);
  return cpu;
}

}  // namespace perfcast::machines
