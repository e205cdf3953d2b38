#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "report/advice_text.h"
#include "gpu/report/breakdown.h"
#include "cpuside/cache/report/text.h"
#include "gpu/report/launch_text.h"
#include "report/table.h"

namespace perfcast::report {
namespace {

using fmt::format;
using trace::Op;
using trace::Space;

template <class Description>
std::string heading_text(const Description& machine, Style style) {
  const std::string changes =
      machine.changes.empty() ? "" : format(", changed by {}", fmt::join(machine.changes, " "));
  return style.strong(paragraph(format("{}: {}{}", machine.name, machine.title, changes), 0)) +
         paragraph(format("Figures from {}; {}{}.", machine.sources,
                          changes.empty() ? "" : "without the changes, ", machine.validation),
                   2);
}

std::string assumptions_text(std::span<const Report> reports) {
  const sched::Options& options = reports[0].options;
  std::string text;
  if (reports[0].has_kernels) {
    text =
        paragraph(format("Order: {}. Assumed: {} registers a work-item; shared caches {}.",
                         sched::order_names[static_cast<size_t>(options.order)], options.registers,
                         options.warm ? "start as the app left them" : "start empty"),
                  0);
  }
  std::vector<std::string> said;
  const auto add = [&](const std::vector<std::string>& notes) {
    for (const std::string& note : notes) {
      if (std::ranges::count(said, note) == 0)
        text += paragraph("Note: " + said.emplace_back(note), 0);
    }
  };
  for (const Report& report : reports) add(notes_on(report));
  for (const HostReport* host : host_reports(reports)) add(HostBreakdown(*host).notes);
  return text.empty() ? "" : "\n" + text;
}

// Nothing if there is only one machine that it could be.
std::string on_text(const std::string& machine, size_t machines, Style style) {
  return machines > 1 ? "\n" + style.strong(paragraph(format("==== On {} ====", machine), 0)) : "";
}

// One list for one report; otherwise one for each machine.
std::string all_advice_text(std::span<const Report> gpus, std::span<const HostReport* const> hosts,
                            Style style) {
  std::vector<std::pair<std::string, std::vector<PlacedFinding>>> lists;
  for (const Report& report : gpus) {
    if (std::ranges::any_of(report.launches, [](auto& l) { return l.simulation.has_value(); }))
      lists.emplace_back(report.machine.name, findings_of(report));
  }
  const size_t machines = std::max(gpus.size(), hosts.size());
  for (const HostReport* host : hosts) {
    if (accesses_of(HostBreakdown(*host).total) == 0) continue;
    if (machines > 1 || lists.empty()) lists.push_back({host->cpu.name, {}});
    std::ranges::move(findings_of(*host), std::back_inserter(lists.back().second));
  }
  std::string text;
  for (const auto& [machine, findings] : lists)
    text += on_text(machine, machines, style) + advice_text(findings, style);
  return text;
}

std::string label_of(const LaunchReport& launch) {
  return format("{} {}", launch.launch.number, launch.launch.kernel.name);
}

std::vector<std::string> summary_cells(const LaunchReport& launch) {
  if (!launch.simulation) return {};
  const Counts total = Breakdown(launch).total;
  const auto per_request = [&](Op op) {
    return ratio(total.of(Space::global, op).transactions, total.of(Space::global, op).requests);
  };
  const auto hits = [&](size_t level) {
    return level < total.all.levels.size()
               ? percent(total.all.levels[level].read_hits, total.all.levels[level].reads())
               : "-";
  };
  const bool estimated = launch.simulation->simulated_groups < launch.simulation->groups;
  return {per_request(Op::load),
          per_request(Op::store),
          hits(0),
          hits(1),
          (estimated ? "~" : "") +
              base::format_bytes(total.all.dram.read_bytes + total.all.dram.write_bytes),
          base::format_seconds(launch.simulation->bounds.at(0).seconds)};
}

std::string summary_text(std::span<const Report> reports) {
  if (reports.empty()) return "";
  Table table(
      {"launch", "status", "sectors/load", "/store", "L1 hit", "L2 hit", "DRAM", "time bound"}, 2);
  for (size_t i = 0; i < reports[0].launches.size(); ++i) {
    if (reports.size() > 1) table.add_caption(label_of(reports[0].launches[i]));
    for (const Report& report : reports) {
      const LaunchReport& launch = report.launches[i];
      std::vector<std::string> cells = summary_cells(launch);
      cells.insert(cells.begin(),
                   {reports.size() > 1 ? "  " + report.machine.name : label_of(launch),
                    name_of(launch.launch.verdict.status)});
      table.add(cells);
    }
  }
  return table.empty() ? "" : "\n" + table.text(0);
}

std::string timed_text(double seconds, uint64_t timed, uint64_t count) {
  if (timed == 0) return "-";
  return timed == count ? base::format_seconds(seconds)
                        : format("~{} ({} timed)", base::format_seconds(seconds / timed * count),
                                 base::with_commas(timed));
}

std::string totals_text(const Report& report) {
  constexpr size_t most_rows = 20;
  std::vector<trace::LaunchTotal> totals = report.launch_totals;
  std::ranges::sort(totals, std::greater(), [](const trace::LaunchTotal& total) {
    return std::tuple(total.timed == 0 ? 0 : total.seconds / total.timed * total.launches,
                      total.kernel, total.range);
  });
  Table table({"in the app", "size", "times", "measured"}, 2);
  for (const trace::LaunchTotal& total :
       std::span(totals).first(std::min(most_rows, totals.size()))) {
    table.add({total.kernel, size_text(total.range.global, total.range.dimensions),
               base::with_commas(total.launches),
               timed_text(total.seconds, total.timed, total.launches)});
  }
  if (totals.size() > most_rows)
    table.add_caption(
        format("and {} more kernels or ranges, which --json lists", totals.size() - most_rows));
  for (const trace::EventTotal& total : report.event_totals) {
    const bool builds = total.kind == trace::Event::Kind::build;
    table.add({format("({} {})", builds ? "program" : "buffer", name_of(total.kind)),
               builds ? "" : base::format_bytes(total.bytes), base::with_commas(total.count),
               timed_text(total.seconds, total.timed, total.count)});
  }
  return table.empty() ? "" : "\n" + table.text(0);
}

}  // namespace

std::string report_text(std::span<const Report> reports, Style style) {
  const std::vector<Report> gpus = kernel_reports(reports);
  const std::vector<const HostReport*> hosts = host_reports(reports);
  std::string text;
  for (const Report& report : gpus) text += heading_text(report.machine, style);
  for (const HostReport* host : hosts)
    text += heading_text(host->cpu, style) + caches_line(host->cpu);
  text += summary_text(gpus) + host_summary_text(hosts) + all_advice_text(gpus, hosts, style) +
          assumptions_text(reports);
  for (const Report& report : gpus) {
    text += on_text(report.machine.name, reports.size(), style);
    for (const LaunchReport& launch : report.launches)
      text += "\n" + launch_text(launch, report, style);
  }
  text += totals_text(reports[0]);
  for (const HostReport* host : hosts)
    text += on_text(host->cpu.name, reports.size(), style) + "\n" + host_text(*host, style);
  return hosts.empty() ? text : text + untraced_text(HostBreakdown(*hosts[0]).untraced, style);
}

std::string replay_text(const Report& report, Style style) {
  const bool timed = std::ranges::any_of(report.launches, [](const LaunchReport& launch) {
    return launch.replay_seconds.has_value();
  });
  Table table(
      {"launch", "global", "status", "error", "loads", "stores", "atomics", timed ? "time" : ""},
      3);
  std::string remarks;
  std::array<size_t, 3> statuses{};
  for (const LaunchReport& launch : report.launches) {
    const trace::Verdict& verdict = launch.launch.verdict;
    const trace::Range& range = launch.launch.layout.range;
    ++statuses[static_cast<size_t>(verdict.status)];
    std::vector<std::string> cells{
        label_of(launch), size_text(range.global, range.dimensions), name_of(verdict.status),
        verdict.status == trace::Status::skipped ? "-" : format("{:.2g}", verdict.largest_error)};
    const Counts total = Breakdown(launch).total;
    for (const Op op : {Op::load, Op::store, Op::atomic}) {
      uint64_t accesses = 0;
      for (const Space space : {Space::global, Space::local, Space::constant, Space::image})
        accesses += total.of(space, op).accesses;
      cells.push_back(launch.simulation ? count_text(accesses) : "-");
    }
    if (launch.replay_seconds) cells.push_back(base::format_seconds(*launch.replay_seconds));
    table.add(cells);
    if (const std::string text = remarks_text(launch, replay_notes_on(launch)); !text.empty())
      remarks += "\n" + style.strong(paragraph("Launch " + label_of(launch), 0)) + text;
  }
  std::vector<PlacedFinding> faults = findings_of(report);
  std::erase_if(faults, [](const PlacedFinding& placed) { return !placed.finding.is_fault(); });
  if (!faults.empty()) remarks += advice_text(faults, style);
  std::string text = table.empty() ? "" : table.text(0) + remarks + "\n";
  for (const std::string& note : input_notes_on(report)) text += paragraph("Note: " + note, 0);
  text += paragraph(
      format("{} verified, {} differ, {} skipped{}; tolerance {:g}.", statuses[0], statuses[1],
             statuses[2], report.replay_device.empty() ? "" : ", on " + report.replay_device,
             report.tolerance),
      0);
  return text;
}

}  // namespace perfcast::report
