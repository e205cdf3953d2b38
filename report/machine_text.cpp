#include <fmt/ranges.h>

#include "base/text.h"
#include "machines/reader.h"
#include "report/report.h"
#include "report/table.h"

namespace perfcast::report {
namespace {

using base::format_bytes;
using fmt::format;

template <class Description>
std::string size_text(const Description& machine, size_t level) {
  return level < machine.levels.size() ? format_bytes(machine.levels[level].size) : "-";
}

template <class Description>
std::string origin_text(const Description& machine) {
  std::string text = paragraph(format("{}: {}", machine.name, machine.title), 0);
  text += paragraph(format("Figures from {}; {}.", machine.sources, machine.validation), 2);
  if (!machine.changes.empty())
    text += paragraph(format("Changed by {}.", fmt::join(machine.changes, " ")), 2);
  return text;
}

}  // namespace

std::string machine_list_text(const Machines& machines) {
  Table gpus({"name", "machine", "SMs", "L1", "L2"}, 2);
  for (const machines::Machine& gpu : machines.gpus)
    gpus.add({gpu.name, gpu.title, std::to_string(gpu.sms), size_text(gpu, 0), size_text(gpu, 1)});
  Table cpus({"name", "CPU", "L1", "L2", "L3"}, 2);
  for (const machines::Cpu& cpu : machines.cpus)
    cpus.add({cpu.name, cpu.title, size_text(cpu, 0), size_text(cpu, 1), size_text(cpu, 2)});
  return gpus.text(0) + "\n" + cpus.text(0);
}

std::string machine_text(const machines::Cpu& cpu) {
  Table table({"cache", "for", "policy", "writes", "index", "prefetch", "size", "sets", "ways",
               "line", "latency"},
              6);
  for (const machines::CpuLevel& level : cpu.levels) {
    table.add({level.name, level.shared ? "all" : "each", std::string(name_of(level.policy)),
               std::string(name_of(level.write)), std::string(name_of(level.index)),
               std::string(name_of(level.prefetcher)), format_bytes(level.size),
               std::to_string(level.sets()), std::to_string(level.ways), format_bytes(level.line),
               std::to_string(level.latency)});
  }
  return format("{}\n{}  A cache is for each thread or for all. DRAM's latency is {} cycles.\n",
                origin_text(cpu), table.text(2), cpu.dram_latency);
}

std::string machine_text(const machines::Machine& machine) {
  std::string text = origin_text(machine);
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
