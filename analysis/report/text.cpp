#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/report/report.h"
#include "cpuside/cache/report/report.h"
#include "gpu/report/report.h"
#include "report/table.h"

namespace perfcast::analysis {
namespace {

using namespace report;
using fmt::format;

template <class Description>
std::string heading_text(const Description& machine, Style style) {
  const std::string changes =
      machine.changes.empty() ? "" : format(", changed by {}", fmt::join(machine.changes, " "));
  return style.strong(paragraph(format("{}: {}{}", machine.name, machine.title, changes), 0)) +
         paragraph(format("Figures from {}; {}{}.", machine.sources,
                          changes.empty() ? "" : "without the changes, ", machine.validation),
                   2);
}

std::string notes_text(const Result& result) {
  const std::vector<gpu::MachineResult>& gpus = result.kernels.gpus;
  std::string text = gpus.empty() ? "" : gpu::assumptions_text(result.kernels.request);
  std::set<std::string> said;
  const auto add = [&](const std::vector<std::string>& notes) {
    for (const std::string& note : notes) {
      if (said.insert(note).second) text += paragraph("Note: " + note, 0);
    }
  };
  add(input_notes_on(result.kernels));
  for (const gpu::MachineResult& gpu : gpus) add(notes_on(gpu, result.kernels));
  for (const cache::Result& host : result.hosts) add(cache::Breakdown(host).notes);
  return text.empty() ? "" : "\n" + text;
}

// The heading over one machine's part, if there are several.
std::string on_text(const std::string& machine, size_t machines, Style style) {
  return machines > 1 ? "\n" + style.strong(paragraph(format("==== On {} ====", machine), 0)) : "";
}

// One GPU and one CPU share a list. Among more machines, each has its own.
std::string all_advice_text(std::span<const gpu::MachineResult> gpus,
                            std::span<const cache::Result> hosts, Style style) {
  std::vector<std::pair<std::string, std::vector<PlacedFinding>>> lists;
  for (const gpu::MachineResult& gpu : gpus) {
    if (std::ranges::any_of(gpu.launches, [](auto& l) { return l.simulation.has_value(); }))
      lists.emplace_back(gpu.machine.name, findings_of(gpu));
  }
  const size_t machines = std::max(gpus.size(), hosts.size());
  for (const cache::Result& host : hosts) {
    if (cache::accesses_of(cache::Breakdown(host).total) == 0) continue;
    if (machines > 1 || lists.empty()) lists.push_back({host.cpu.name, {}});
    std::ranges::move(findings_of(host), std::back_inserter(lists.back().second));
  }
  std::string text;
  for (const auto& [machine, findings] : lists)
    text += on_text(machine, machines, style) + advice_text(findings, style);
  return text;
}

}  // namespace

std::string report_text(const Result& result, Style style) {
  const auto& [kernels, hosts, plots_host] = result;
  const size_t machines = std::max(kernels.gpus.size(), hosts.size());
  std::string text;
  for (const gpu::MachineResult& gpu : kernels.gpus) text += heading_text(gpu.machine, style);
  for (const cache::Result& host : hosts)
    text += heading_text(host.cpu, style) + cache::caches_line(host.cpu);
  text += gpu::summary_text(kernels) + cache::summary_text(hosts) +
          all_advice_text(kernels.gpus, hosts, style) + notes_text(result);
  for (const gpu::MachineResult& gpu : kernels.gpus) {
    text += on_text(gpu.machine.name, machines, style);
    for (const gpu::LaunchResult& launch : gpu.launches)
      text += "\n" + launch_text(launch, gpu, kernels.request.profile, style);
  }
  text += totals_text(kernels);
  for (const cache::Result& host : hosts)
    text += on_text(host.cpu.name, machines, style) + "\n" + host_text(host, style);
  return hosts.empty() ? text
                       : text + cache::untraced_text(cache::Breakdown(hosts[0]).untraced, style);
}

}  // namespace perfcast::analysis
