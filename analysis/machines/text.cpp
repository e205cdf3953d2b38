#include <fmt/ranges.h>

#include "analysis/machines/machines.h"
#include "base/text.h"
#include "machines/core_reader.h"
#include "machines/llvm_presets.h"
#include "machines/reader.h"
#include "report/table.h"

namespace perfcast::analysis {
namespace {

using namespace report;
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

template <class Number>
std::string limit_text(Number limit) {
  return limit == 0 ? "any" : format("{}", limit);
}

std::string units_text(const machines::Core& core) {
  Table table({"unit", "in reports", "ports", "latency", "throughput", "lanes", "granularity"}, 3);
  for (size_t index = 0; index < machines::unit_count; ++index) {
    const machines::ExecutionUnit& unit = core.units[index];
    if (!unit.exists) continue;
    std::vector<unsigned> ports;
    for (unsigned port = 0; core.uses_ports && port < machines::max_ports; ++port) {
      if ((unit.ports >> port & 1) != 0) ports.push_back(port);
    }
    table.add(
        {std::string(machines::unit_keys[index]), std::string(machines::unit_names[index]),
         ports.empty() ? "-" : format("{}", fmt::join(ports, ",")), std::to_string(unit.latency),
         limit_text(unit.throughput), limit_text(unit.lanes),
         is_channel(static_cast<machines::Unit>(index)) ? format_bytes(unit.granularity) : "-"});
  }
  return table.text(2) +
         "  Throughput is per lane, in operations per cycle, or in bytes for loads and stores.\n";
}

std::string core_text(const machines::Cpu& cpu) {
  const machines::Core& core = cpu.core;
  std::vector<std::string> buffers;
  buffers.reserve(machines::buffer_count);
  for (size_t index = 0; index < machines::buffer_count; ++index)
    buffers.push_back(
        format("{} {}", machines::buffer_names[index], limit_text(core.buffers[index])));
  std::string text =
      format("The core's figures are from {}. Fetch width {}, AGUs {}, {}.", cpu.core_sources,
             limit_text(core.fetch), limit_text(core.agus), fmt::join(buffers, ", "));
  const auto add = [&](bool holds, const std::string& sentence) {
    if (holds) text += " " + sentence;
  };
  add(core.clock_ghz != 0, format("It runs at {} GHz.", core.clock_ghz));
  add(core.vector_bytes != 0,
      format("One operation takes {} bytes of a vector.", core.vector_bytes));
  add(core.word != 0, format("Every element counts as {} bytes.", core.word));
  add(core.fuses_loads, "A load is fused with the instruction that uses it.");
  add(core.store_forwarding != 0,
      format("Forwarding a store adds {} to a load's latency.", core.store_forwarding));
  add(core.register_file != 0, format("The register file holds {} values.", core.register_file));
  add(core.shares_divider, "Square roots share the divider.");
  add(core.tlb.entries != 0,
      format("The TLB has {} pages of {}, and a miss takes {} cycles.", core.tlb.entries,
             format_bytes(core.tlb.page), core.tlb.latency));
  add(core.shared_bandwidth != 0,
      format("All cores together get {} bytes a cycle from memory.", core.shared_bandwidth));
  add(core.x86_ordering, "Accesses issue in x86's order.");
  add(core.in_order, "It executes in order.");
  add(core.warm, "The first call only warms the caches.");
  add(cpu.levels.size() > 3,
      "The roofline uses the last cache as L3, and leaves out the third level.");
  add(core.prefetcher.enabled(),
      format("A {} prefetcher runs {} ahead after {}, and brings lines from level {} or deeper "
             "into L{}.",
             name_of(core.prefetcher, machines::PrefetcherOf::core), core.prefetcher.distance,
             core.prefetcher.dispatch == 0 ? "any access"
                                           : format("a miss in L{}", core.prefetcher.dispatch),
             core.prefetcher.target, core.prefetcher.level));
  return format("\n{}\n{}", paragraph(text, 2, 0), units_text(core));
}

std::string machine_list_text(const Machines& machines) {
  Table gpus({"name", "machine", "SMs", "L1", "L2"}, 2);
  for (const machines::Gpu& gpu : machines.gpus)
    gpus.add({gpu.name, gpu.title, std::to_string(gpu.sms), size_text(gpu, 0), size_text(gpu, 1)});
  Table cpus({"name", "CPU", "L1", "L2", "L3"}, 2);
  for (const machines::Cpu& cpu : machines.cpus)
    cpus.add({cpu.name, cpu.title, size_text(cpu, 0), size_text(cpu, 1), size_text(cpu, 2)});
  Table clusters({"name", "cluster", "latency", "bandwidth"}, 2);
  for (const machines::Cluster& one : machines.clusters)
    clusters.add({one.name, one.title, format("{} us", one.network.latency_us),
                  format("{} GB/s", one.network.gb_per_second)});
  return gpus.text(0) + "\n" + cpus.text(0) +
         paragraph(format("{} more CPUs come from LLVM's models, such as llvm-znver4, "
                          "llvm-sapphirerapids and llvm-neoverse-v2.",
                          machines::llvm_preset_names().size()),
                   0) +
         "\n" + clusters.text(0);
}

std::string machine_text(const machines::Cluster& cluster) {
  return origin_text(cluster) + "\n" +
         paragraph(format("Between nodes {} us and {} GB/s; within one {} us and {} GB/s. Ranks on "
                          "a node: {}, each {} times as fast as a core of this machine. A message "
                          "of {} or more waits for its receive. The topology is {}, and the ranks "
                          "of a node share {} GB/s of memory.",
                          cluster.network.latency_us, cluster.network.gb_per_second,
                          cluster.node.latency_us, cluster.node.gb_per_second,
                          cluster.ranks_per_node, cluster.speed, format_bytes(cluster.eager_bytes),
                          machines::topology_names[static_cast<size_t>(cluster.topology)],
                          cluster.memory_gb_per_second),
                   2, 0);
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
  const std::string caches =
      table.empty() ? format("  It has no caches, and lines of {}.", format_bytes(cpu.core.line))
                    : table.text(2) + "  Each cache is private to a thread, or shared by all.";
  return format("{}\n{} DRAM's latency is {} cycles.\n{}", origin_text(cpu), caches,
                cpu.dram_latency, core_text(cpu));
}

std::string machine_text(const machines::Gpu& machine) {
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

}  // namespace

std::string machines_text(const Machines& machines) {
  if (machines.named.empty()) return machine_list_text(machines);
  std::vector<std::string> texts;
  texts.reserve(machines.named.size());
  for (const auto& [kind, index] : machines.named) {
    texts.push_back(kind == machines::Kind::gpu   ? machine_text(machines.gpus[index])
                    : kind == machines::Kind::cpu ? machine_text(machines.cpus[index])
                                                  : machine_text(machines.clusters[index]));
  }
  return fmt::to_string(fmt::join(texts, "\n"));
}

}  // namespace perfcast::analysis
