// The tables [L1] to [L4]: the keys that a GPU's and a CPU's caches have in common.
#pragma once

#include "machines/cpu.h"
#include "machines/settings.h"

namespace perfcast::machines {

inline std::string level_name(unsigned number) { return "L" + std::to_string(number); }
inline std::string key_of(const CacheLevel& level, const std::string& key) {
  return level.name + "." + key;
}

// The --cache options give the geometry. A level that the machine has keeps its timing.
void replace_caches(Settings& settings, const std::vector<std::string>& options);

// How many cache levels the settings describe. It is at least one.
unsigned count_levels(const Settings& settings);
// The caller has set the level's name, its copies and its default latency.
void read_level(Settings& settings, unsigned number, CacheLevel& level);
// Reads the prefetcher of the cache level that `table` names, or of the core.
Prefetcher read_prefetcher(Settings& settings, const std::string& table, PrefetcherOf owner);
// Call it after Settings::finish, because a missing key would make its messages misleading.
void check_geometry(const Settings& settings, const CacheLevel& level);

}  // namespace perfcast::machines
