#include <algorithm>
#include <bit>

#include "machines/description.h"
#include "machines/levels.h"

namespace perfcast::machines {
namespace {

const Names scheduler_names{"round-robin", "oldest"};

CacheLevel read_gpu_level(Settings& settings, unsigned number) {
  const bool first = number == 1;
  CacheLevel level{.name = level_name(number), .latency = first ? 30U : 200U};
  const auto key = [&](const char* name) { return key_of(level, name); };
  if (!first) level.copies = settings.count(key("copies"), 1, 64, 1);
  read_level(settings, number, level);
  level.sector = settings.bytes(key("sector"), 4, 1024, level.line);
  if (first) {
    level.mshrs = settings.count(key("mshrs"), 1, 65536, 256);
    level.in_flight_hits = settings.flag(key("in_flight_hits"), true);
  } else {
    level.host_fill = settings.bytes(key("host_fill"), 0, gibibyte, level.size);
    level.jitter = settings.count(key("jitter"), 0, max_cycles, 0);
  }
  level.write_fetch = settings.flag(key("write_fetch"), true);
  level.bytes_per_cycle = settings.positive(key("bytes_per_cycle"), first ? 128 : 2048);
  return level;
}

void check_machine(const Settings& settings, const Gpu& machine) {
  for (const CacheLevel& level : machine.levels) check_geometry(settings, level);
  const CacheLevel& first = machine.levels[0];
  if (!std::has_single_bit(machine.sector) || first.line > 32 * machine.sector) {
    settings.reject({"sector", "L1.line"},
                    "sector must be a power of two, and at least 1/32 of L1's line");
  }
  if (!std::has_single_bit(machine.local.bank_bytes))
    settings.reject({"local.bank_bytes"}, "it is not a power of two");
  if (machine.local.carveouts.empty()) return;
  const uint64_t largest = std::ranges::max(machine.local.carveouts);
  if (largest < machine.local.size) {
    settings.reject({"local.carveouts", "local.size"},
                    "the largest of local.carveouts must hold local.size");
  }
}

}  // namespace

Gpu load_gpu(const std::string& name, const Overrides& overrides) {
  Settings settings = settings_of(name, Kind::gpu);
  if (!overrides.caches.empty()) settings.erase("local.carveouts");
  auto machine = begin_reading<Gpu>(settings, name, overrides);
  machine.sms = settings.count("sms", 1, 1024);
  machine.warp_width = settings.count("warp_width", 1, 1024, 32);
  machine.max_warps = settings.count("max_warps", 1, 4096);
  machine.max_groups = settings.count("max_groups", 1, 256);
  machine.max_group_size = settings.count("max_group_size", 1, 65536, 1024);
  machine.registers = settings.count("registers", 1, 1 << 24, 65536);
  machine.register_unit = settings.count("register_unit", 1, 65536, 256);
  machine.scheduler = read_choice(settings, "scheduler", scheduler_names, Scheduler::oldest);
  machine.burst = settings.count("burst", 1, 1024, 1024);
  machine.unroll = settings.count("unroll", 1, 64, 4);
  machine.issue_width = settings.count("issue_width", 1, 64, 4);
  machine.sector = settings.bytes("sector", 4, 1024, 32);
  machine.images_use_l1 = settings.flag("images_use_l1", true);
  machine.clock_mhz = settings.positive("clock_mhz");
  machine.single_lanes = settings.positive("single_lanes");
  machine.double_lanes = settings.positive("double_lanes");
  machine.local = {
      .size = settings.bytes("local.size", 0, gibibyte),
      .banks = static_cast<uint32_t>(settings.count("local.banks", 1, 1024, 32)),
      .bank_bytes = static_cast<uint32_t>(settings.bytes("local.bank_bytes", 1, 64, 4)),
      .latency = static_cast<uint32_t>(settings.count("local.latency", 1, max_cycles, 25)),
      .reserved = settings.bytes("local.reserved", 0, gibibyte, 0),
      .carveouts = settings.list("local.carveouts", gibibyte)};
  for (unsigned number = 1; number <= count_levels(settings); ++number)
    machine.levels.push_back(read_gpu_level(settings, number));
  machine.dram_latency = settings.count("dram.latency", 1, max_cycles, 400);
  machine.dram_gb_per_second = settings.positive("dram.gb_per_second");
  machine.identity = {
      .device = settings.text("identity.device", machine.title),
      .vendor = settings.text("identity.vendor", "unknown"),
      .vendor_id = static_cast<uint32_t>(settings.count("identity.vendor_id", 0, UINT32_MAX, 0)),
      .local_per_group =
          settings.bytes("identity.local_per_group", 0, gibibyte, machine.local.size),
      .compute_capability = narrowed(settings.list("identity.compute_capability", 99))};
  machine.identity.compute_capability.resize(2);
  settings.finish(
      "`perfcast machines v100` shows a whole description, and a CPU's has kind = \"cpu\"");
  check_machine(settings, machine);
  return machine;
}

}  // namespace perfcast::machines
