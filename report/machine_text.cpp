#include <fmt/ranges.h>

#include "base/text.h"
#include "machines/reader.h"
#include "report/report.h"
#include "report/table.h"

namespace perfcast::report {

using base::format_bytes;
using fmt::format;

std::string machine_list_text(std::span<const machines::Machine> machines) {
  Table table({"name", "machine", "SMs", "L1", "L2"}, 2);
  for (const machines::Machine& machine : machines) {
    table.add({machine.name, machine.title, std::to_string(machine.sms),
               format_bytes(machine.levels[0].size),
               machine.levels.size() > 1 ? format_bytes(machine.levels[1].size) : "-"});
  }
  return base::printable(table.text(0));
}

std::string machine_text(const machines::Machine& machine) {
  std::string text = paragraph(format("{}: {}", machine.name, machine.title), 0);
  text += paragraph(format("Figures from {}; {}.", machine.sources, machine.validation), 2);
  if (!machine.changes.empty())
    text += paragraph(format("Changed by {}.", fmt::join(machine.changes, " ")), 2);
  text +=
      "\n" + paragraph(format("{} SMs at {} MHz. Each holds {} warps of {} lanes, {} work-groups, "
                              "{} registers and {} of "
                              "local memory in {} banks. DRAM moves {} GB/s.",
                              machine.sms, machine.clock_mhz, machine.max_warps, machine.warp_width,
                              machine.max_groups, base::with_commas(machine.registers),
                              format_bytes(machine.local.size), machine.local.banks,
                              machine.dram_gb_per_second),
                       2);
  Table table(
      {"cache", "policy", "writes", "index", "size", "copies", "sets", "ways", "line", "sector"},
      4);
  for (const machines::CacheLevel& level : machine.levels) {
    table.add({level.name, std::string(name_of(level.policy)), std::string(name_of(level.write)),
               std::string(name_of(level.index)), format_bytes(level.size),
               std::to_string(level.copies), std::to_string(level.sets()),
               std::to_string(level.ways), format_bytes(level.line), format_bytes(level.sector)});
  }
  return base::printable(format("{}\n{}", text, table.text(2)));
}

}  // namespace perfcast::report
