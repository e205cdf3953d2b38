// Machine descriptions from presets, TOML files and command-line options.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/embedded.h"
#include "machines/cluster.h"
#include "machines/cpu.h"
#include "machines/gpu.h"

namespace perfcast::machines {

enum class Kind : uint8_t { gpu, cpu, cluster };

struct KindNames {
  std::string_view key;   // the value of `kind`
  std::string_view noun;  // for messages
  std::string_view default_machine;
};
// In the order of the enumerators.
inline constexpr std::array<KindNames, 3> kinds{
    {{"gpu", "GPU", "a100"}, {"cpu", "CPU", "host"}, {"cluster", "cluster", "infiniband"}}};
constexpr const KindNames& names_of(Kind kind) { return kinds[static_cast<size_t>(kind)]; }

struct Overrides {
  std::vector<std::string> caches;  // --cache NAME=SIZE,WAYS,LINE[,POLICY][,WRITE]
  std::vector<std::string> sets;    // --set KEY=VALUE, applied after those

  bool empty() const { return caches.empty() && sets.empty(); }
};

// The overrides that start with this kind's prefix ("gpu."), with the prefix removed. If `plain`,
// also those that have no kind's prefix.
Overrides overrides_for(Kind kind, const Overrides& all, bool plain);

// `name` is a preset's, or a file's path. These throw base::Error, naming the file, line and key
// (or the option), for an unknown key, a bad value, an impossible geometry or another kind.
Kind kind_of(const std::string& name);
Gpu load_gpu(const std::string& name, const Overrides& overrides = {});
Cpu load_cpu(const std::string& name, const Overrides& overrides = {});
Cluster load_cluster(const std::string& name, const Overrides& overrides = {});
// For the cache report: a CPU with no caches is an error.
Cpu load_cpu_with_caches(const std::string& name, const Overrides& overrides = {});

std::vector<std::string> preset_names();
std::vector<std::string> preset_names(Kind kind);
// The TOML text that would be read.
std::string machine_text(const std::string& name);

std::string_view name_of(Replacement policy);
std::string_view name_of(WritePolicy policy);
std::string_view name_of(Indexing indexing);

std::span<const base::EmbeddedFile> preset_files();

}  // namespace perfcast::machines
