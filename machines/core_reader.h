// The tables [core], [units], [buffers] and [prefetcher] of a CPU's file.
#pragma once

#include "machines/cpu.h"
#include "machines/settings.h"

namespace perfcast::machines {

// In the order of the enumerators.
inline constexpr std::array<std::string_view, unit_count> unit_keys{"add",
                                                                    "multiply",
                                                                    "divide",
                                                                    "shuffle",
                                                                    "blend",
                                                                    "move",
                                                                    "registers",
                                                                    "l1_load",
                                                                    "l1_store",
                                                                    "l2",
                                                                    "l3",
                                                                    "memory",
                                                                    "fma",
                                                                    "square_root",
                                                                    "convert",
                                                                    "integer",
                                                                    "integer_multiply",
                                                                    "integer_divide",
                                                                    "branch",
                                                                    "call"};
inline constexpr std::array<std::string_view, buffer_count> buffer_keys{
    "reservation", "reorder", "load", "store", "line_fill"};
inline constexpr std::array<std::string_view, 3> core_prefetcher_names{"none", "next-line",
                                                                       "stream"};
inline constexpr size_t erm_unit_count = 12;
inline constexpr uint64_t max_entries = 1 << 20;  // of a buffer; also lanes and nodes a cycle

bool describes_core(const Settings& settings);
// If `core.like` names a preset, its core gives the keys that are not set.
void inherit_core(Settings& settings);
// `cpu` comes with its levels, if it has any, and DRAM's latency.
void read_core(Settings& settings, Cpu& cpu);

struct CoreFault {
  std::vector<std::string> keys;  // any of which could be changed to mend it
  std::string why;
};
// Gives new ports to each unit that has more lanes than ports, and checks the rules that join
// several figures.
std::optional<CoreFault> complete_core(Core& core);

}  // namespace perfcast::machines
