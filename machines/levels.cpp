#include "machines/levels.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/text.h"
#include "machines/reader.h"

namespace perfcast::machines {
namespace {

// In the order of the enumerators.
const Names replacement_names{"lru", "fifo", "lfu", "mru", "random", "plru", "cycle"};
const Names write_names{"write-back", "write-back-no-allocate", "write-through",
                        "write-through-no-allocate", "write-evict"};
const Names indexing_names{"modulo", "xor", "polynomial"};

constexpr unsigned max_levels = 4;

// "wt", "through" and "write-through" are the same.
std::string full_write_name(const std::string& word) {
  if (word.starts_with("wb")) return "write-back" + word.substr(2);
  if (word.starts_with("wt")) return "write-through" + word.substr(2);
  return word.starts_with("write-") ? word : "write-" + word;
}

}  // namespace

void replace_caches(Settings& settings, const std::vector<std::string>& options) {
  static const std::set<std::string> timing{"latency", "jitter", "mshrs", "bytes_per_cycle"};
  constexpr const char* form = "L1=SIZE,WAYS,LINE[,POLICY][,WRITE], such as L1=32K,8,64";
  for (unsigned level = 1; level <= max_levels; ++level) {
    for (const std::string& key : settings.keys_in(level_name(level))) {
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

unsigned count_levels(const Settings& settings) {
  unsigned count = 1;
  while (count < max_levels && !settings.keys_in(level_name(count + 1)).empty()) ++count;
  return count;
}

void read_level(Settings& settings, unsigned number, CacheLevel& level) {
  const auto key = [&](const char* name) { return key_of(level, name); };
  level.size = settings.bytes(key("size"), 4, number == 1 ? 16 << 20 : gibibyte);
  level.sector = level.line = settings.bytes(key("line"), 4, 1024);
  if (number > 1) level.slices = settings.count(key("slices"), 1, 4096, 1);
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
  level.index = read_choice(settings, key("index"), indexing_names, Indexing::modulo);
  level.xor_bits = narrowed(settings.list(key("xor_bits"), 39));
  level.latency = settings.count(key("latency"), 1, max_cycles, level.latency);
}

Prefetcher read_prefetcher(Settings& settings, const std::string& table, PrefetcherOf owner) {
  const bool of_core = owner == PrefetcherOf::core;
  const auto names = prefetcher_names(owner);
  Prefetcher prefetcher;
  prefetcher.kind = read_choice(settings, table + (of_core ? ".kind" : ".prefetch"),
                                {names.begin(), names.end()}, prefetcher.kind);
  if (of_core) {
    prefetcher.dispatch = settings.count(table + ".dispatch", 0, 3, prefetcher.dispatch);
    prefetcher.target = settings.count(table + ".target", 1, 4, prefetcher.target);
    prefetcher.level = settings.count(table + ".level", 1, 3, prefetcher.level);
  }
  prefetcher.distance = settings.count(table + (of_core ? ".distance" : ".prefetch_distance"), 1,
                                       of_core ? 1024 : 64, prefetcher.distance);
  return prefetcher;
}

void check_geometry(const Settings& settings, const CacheLevel& level) {
  const auto require = [&](bool holds, std::vector<std::string> keys, const std::string& why) {
    for (std::string& key : keys) key = key_of(level, key);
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
                      "the next valid size is {}",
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

std::string_view name_of(Replacement policy) {
  return replacement_names[static_cast<size_t>(policy)];
}
std::string_view name_of(WritePolicy policy) { return write_names[static_cast<size_t>(policy)]; }
std::string_view name_of(Indexing indexing) {
  return indexing_names[static_cast<size_t>(indexing)];
}

}  // namespace perfcast::machines
