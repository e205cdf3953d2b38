// Machine descriptions from presets, TOML files and command-line options.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/embedded.h"
#include "machines/machine.h"

namespace perfcast::machines {

inline constexpr std::string_view default_gpu = "a100";

struct Overrides {
  std::vector<std::string> caches;  // --cache NAME=SIZE,WAYS,LINE[,POLICY][,WRITE]
  std::vector<std::string> sets;    // --set KEY=VALUE, applied after those
};

// `name` is a preset's, or a file's path. Throws base::Error, naming the file, line and key (or
// the option), for an unknown key, a bad value or an impossible geometry.
Machine load_machine(const std::string& name, const Overrides& overrides = {});

std::vector<std::string> preset_names();
// The TOML text that `load_machine` would read.
std::string machine_text(const std::string& name);

std::string_view name_of(Replacement policy);
std::string_view name_of(WritePolicy policy);
std::string_view name_of(Indexing indexing);

std::span<const base::EmbeddedFile> preset_files();

}  // namespace perfcast::machines
