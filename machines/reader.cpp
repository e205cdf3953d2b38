#include "machines/reader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "machines/settings.h"

namespace perfcast::machines {
namespace {

using Names = std::vector<std::string_view>;

// In the order of the enumerators.
const Names replacement_names{"lru", "fifo", "lfu", "mru", "random", "plru", "cycle"};
const Names write_names{"write-back", "write-back-no-allocate", "write-through",
                        "write-through-no-allocate", "write-evict"};
const Names indexing_names{"modulo", "xor", "polynomial"};
const Names scheduler_names{"round-robin", "oldest"};

constexpr unsigned max_levels = 4;
constexpr uint64_t max_cycles = 100'000;
constexpr uint64_t gibibyte = 1 << 30;

const base::EmbeddedFile* find_preset(const std::string& name) {
  const auto found = std::ranges::find(preset_files(), base::lower_case(name) + ".toml",
                                       &base::EmbeddedFile::name);
  return found != preset_files().end() ? &*found : nullptr;
}

Settings settings_of(const std::string& name) {
  Settings settings;
  settings.add_toml(machine_text(name), name);
  if (const std::string parent = settings.text("extends", ""); !parent.empty()) {
    if (find_preset(parent) == nullptr) {
      settings.reject({"extends"}, fmt::format("'{}' is not one of {}", parent,
                                               fmt::join(preset_names(), ", ")));
    }
    Settings inherited = settings_of(parent);
    // What was validated is the preset as it stands.
    for (const char* key : {"title", "validation"}) inherited.erase(key);
    settings.add_defaults(inherited);
  }
  return settings;
}

std::pair<std::string, std::string> split_assignment(const std::string& flag,
                                                     const std::string& text, const char* form) {
  const std::vector<std::string> sides = base::split(text, '=');
  base::require<base::UsageError>(sides.size() == 2 && !sides[0].empty() && !sides[1].empty(),
                                  "{} {}: write it as {}", flag, text, form);
  return {sides[0], sides[1]};
}

// "wt", "through" and "write-through" are the same.
std::string full_write_name(const std::string& word) {
  if (word.starts_with("wb")) return "write-back" + word.substr(2);
  if (word.starts_with("wt")) return "write-through" + word.substr(2);
  return word.starts_with("write-") ? word : "write-" + word;
}

// The options give the geometry. A level that the machine has keeps its timing.
void replace_caches(Settings& settings, const std::vector<std::string>& options) {
  static const std::set<std::string> timing{"latency", "jitter", "mshrs", "bytes_per_cycle"};
  constexpr const char* form = "L1=SIZE,WAYS,LINE[,POLICY][,WRITE], such as L1=32K,8,64";
  settings.erase("local.carveouts");
  for (unsigned level = 1; level <= max_levels; ++level) {
    for (const std::string& key : settings.keys_in(fmt::format("L{}", level))) {
      if (level > options.size() || !timing.contains(key.substr(3))) settings.erase(key);
    }
  }
  std::set<std::string> unnamed;
  for (size_t level = 1; level <= options.size(); ++level)
    unnamed.insert(fmt::format("l{}", level));
  for (const std::string& option : options) {
    const auto [name, value] = split_assignment("--cache", option, form);
    const std::vector<std::string> fields = base::split(value, ',');
    base::require<base::UsageError>(fields.size() >= 3 && fields.size() <= 5,
                                    "--cache {}: write it as {}", option, form);
    base::require<base::UsageError>(
        unnamed.erase(base::lower_case(name)) == 1,
        "--cache {}: the options replace the whole hierarchy, so give L1, L2 and so on, each once; "
        "to change one figure of a level, use --set",
        option);
    const auto set = [&](const char* key, const std::string& text) {
      settings.add_option(fmt::format("{}.{}", name, key), text, "--cache " + option);
    };
    set("line", fields[2]);
    set("ways", fields[1]);
    set("size", fields[0]);
    for (size_t i = 3; i < fields.size(); ++i) {
      const std::string write = full_write_name(base::lower_case(fields[i]));
      if (i == 4 || (fields.size() == 4 && std::ranges::count(write_names, write) != 0)) {
        set("write", write);
      } else {
        set("policy", fields[i]);
      }
    }
  }
}

template <class Enum>
Enum read_choice(Settings& settings, const std::string& key, const Names& names, Enum fallback) {
  return static_cast<Enum>(settings.choice(key, names, static_cast<size_t>(fallback)));
}

std::vector<uint32_t> narrowed(const std::vector<uint64_t>& numbers) {
  return {numbers.begin(), numbers.end()};
}

CacheLevel read_level(Settings& settings, unsigned number) {
  CacheLevel level{.name = fmt::format("L{}", number)};
  const auto key = [&](const char* name) { return fmt::format("{}.{}", level.name, name); };
  const bool first = number == 1;
  level.size = settings.bytes(key("size"), 4, first ? 16 << 20 : gibibyte);
  level.line = settings.bytes(key("line"), 4, 1024);
  level.sector = settings.bytes(key("sector"), 4, 1024, level.line);
  if (!first) {
    level.slices = settings.count(key("slices"), 1, 4096, 1);
    level.copies = settings.count(key("copies"), 1, 64, 1);
    level.host_fill = settings.bytes(key("host_fill"), 0, gibibyte, level.size);
    level.jitter = settings.count(key("jitter"), 0, max_cycles, 0);
  } else {
    level.mshrs = settings.count(key("mshrs"), 1, 65536, 256);
    level.in_flight_hits = settings.flag(key("in_flight_hits"), true);
  }
  // A cache that is described by its sets keeps them when its size is changed.
  const std::string ways = settings.text(key("ways"), "");
  const uint64_t sets = settings.count(key("sets"), 1, 1 << 24, 0);
  if (ways == "full" || (ways.empty() && sets > 0)) {
    const uint64_t parts = ways.empty() ? sets : 1;
    if (level.size >= level.line && level.lines() % parts != 0) {
      settings.reject({key("sets"), key("size"), key("line")},
                      fmt::format("{} lines cannot be shared among {} sets", level.lines(), sets));
    }
    level.ways = std::max<uint64_t>(1, level.lines() / parts);
  } else {
    level.ways = settings.count(key("ways"), 1, 1 << 24);
  }
  level.policy = read_choice(settings, key("policy"), replacement_names, Replacement::lru);
  level.victims = narrowed(settings.list(key("victims"), 1 << 24));
  level.write = read_choice(settings, key("write"), write_names, WritePolicy::back);
  level.write_fetch = settings.flag(key("write_fetch"), true);
  level.index = read_choice(settings, key("index"), indexing_names, Indexing::modulo);
  level.xor_bits = narrowed(settings.list(key("xor_bits"), 39));
  level.latency = settings.count(key("latency"), 1, max_cycles, first ? 30 : 200);
  level.bytes_per_cycle = settings.positive(key("bytes_per_cycle"), first ? 128 : 2048);
  return level;
}

void check_geometry(const Settings& settings, const CacheLevel& level) {
  const auto require = [&](bool holds, std::vector<std::string> keys, const std::string& why) {
    for (std::string& key : keys) key = fmt::format("{}.{}", level.name, key);
    if (!holds) settings.reject(keys, why);
  };
  require(std::has_single_bit(level.line), {"line"},
          fmt::format("{} is not a power of two", level.line));
  require(std::has_single_bit(level.sector) && level.sector <= level.line &&
              level.line / level.sector <= max_sectors,
          {"sector", "line"},
          fmt::format("a line of {} bytes cannot be cut into 1, 2, 4 or 8 sectors of {}",
                      level.line, level.sector));
  const uint64_t step = uint64_t{level.ways} * level.line * level.slices * level.copies;
  require(level.size % step == 0, {"size", "ways", "line", "slices", "copies"},
          fmt::format("the size, {} bytes, is not a multiple of {} ({} ways x {} bytes a line{}); "
                      "the next that is, is {}",
                      level.size, step, level.ways, level.line,
                      level.slices * level.copies > 1
                          ? fmt::format(" x {} slices x {} copies", level.slices, level.copies)
                          : "",
                      (level.size / step + 1) * step));
  require(level.lines() <= 1 << 23, {"size", "line"},
          "more than 8 million lines cannot be simulated");
  require(level.policy != Replacement::cycle ||
              (!level.victims.empty() && std::ranges::max(level.victims) < level.ways),
          {"victims", "policy", "ways"},
          fmt::format("the policy 'cycle' needs {}.victims, a list of ways from 0 to {}",
                      level.name, level.ways - 1));
  const uint64_t sets = level.sets() / level.slices;
  require(
      level.index != Indexing::exclusive_or ||
          std::ranges::all_of(level.xor_bits, [&](uint32_t bit) { return 1ULL << bit >= sets; }),
      {"xor_bits", "size", "ways"},
      fmt::format("{}.xor_bits must lie above the bits that number the {} sets", level.name, sets));
}

void check_machine(const Settings& settings, const Machine& machine) {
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

Machine read_machine(Settings& settings, const std::string& name) {
  Machine machine{.name = find_preset(name) != nullptr ? base::lower_case(name)
                                                       : base::Path(name).stem().string()};
  settings.choice("kind", {"gpu"}, 0);
  machine.title = settings.text("title", machine.name);
  machine.sources = settings.text("sources", "an unstated source");
  machine.validation = settings.text("validation", "not validated against hardware");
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
  do {
    machine.levels.push_back(read_level(settings, machine.levels.size() + 1));
  } while (machine.levels.size() < max_levels &&
           !settings.keys_in(fmt::format("L{}", machine.levels.size() + 1)).empty());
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
  settings.finish();
  check_machine(settings, machine);
  return machine;
}

}  // namespace

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const base::EmbeddedFile& file : preset_files())
    names.push_back(base::Path(file.name).stem());
  std::ranges::sort(names);
  return names;
}

std::string machine_text(const std::string& name) {
  if (const base::EmbeddedFile* preset = find_preset(name)) return std::string(preset->text);
  std::error_code ignored;
  base::require<base::UsageError>(std::filesystem::exists(name, ignored),
                                  "the machine '{}' is neither a file nor a preset ({})", name,
                                  fmt::join(preset_names(), ", "));
  return base::read_file(name);
}

Machine load_machine(const std::string& name, const Overrides& overrides) {
  Settings settings = settings_of(name);
  if (!overrides.caches.empty()) replace_caches(settings, overrides.caches);
  for (const std::string& option : overrides.sets) {
    auto [key, value] = split_assignment("--set", option, "KEY=VALUE, such as L1.size=32K");
    std::erase(value, '"');
    settings.add_option(key, value, "--set " + option);
  }
  Machine machine = read_machine(settings, name);
  for (const std::string& option : overrides.caches) machine.changes.push_back("--cache " + option);
  for (const std::string& option : overrides.sets) machine.changes.push_back("--set " + option);
  return machine;
}

std::string_view name_of(Replacement policy) {
  return replacement_names[static_cast<size_t>(policy)];
}
std::string_view name_of(WritePolicy policy) { return write_names[static_cast<size_t>(policy)]; }
std::string_view name_of(Indexing indexing) {
  return indexing_names[static_cast<size_t>(indexing)];
}

}  // namespace perfcast::machines
