// The tables [L1] to [L4]: the keys that a GPU's and a CPU's caches have in common.
#pragma once

#include "machines/gpu.h"
#include "machines/settings.h"

namespace perfcast::machines {

inline std::string level_name(unsigned number) { return "L" + std::to_string(number); }
inline std::string key_of(const CacheLevel& level, const std::string& key) {
  return level.name + "." + key;
}

// The --cache options give the geometry. A level that the machine has keeps its timing.
void replace_caches(Settings& settings, const std::vector<std::string>& options);

// At least one.
unsigned count_levels(const Settings& settings);
// `level` comes with its name, its copies and the latency that it has if none is set.
void read_level(Settings& settings, unsigned number, CacheLevel& level);
// Only after Settings::finish, as a key that is missing makes nonsense of the others.
void check_geometry(const Settings& settings, const CacheLevel& level);

}  // namespace perfcast::machines
