// The command-line options of ERM, the Extended Roofline Model's tool, as changes to a CPU's core.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "machines/cpu.h"

namespace perfcast::machines {

// The names of the options, without their dashes.
std::span<const std::string_view> erm_option_names();

// Removes the options from `words`, which must end before any `--`, and returns one NAME=VALUE for
// each. A flag's value is 0 or 1, and a list's is comma-separated. Throws base::UsageError.
std::vector<std::string> take_erm_options(std::vector<std::string>& words);

// Changes the core, not `levels`. `function` and `report-only-performance` are left to the caller.
// Throws base::UsageError, which names the option.
void apply_erm_options(Cpu& cpu, const std::vector<std::string>& entries);

}  // namespace perfcast::machines
