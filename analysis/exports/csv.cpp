// The columns are a promise to users' scripts: add, but never rename.

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/exports/exports.h"
#include "cpuside/cache/report/breakdown.h"
#include "gpu/report/breakdown.h"
#include "gpu/report/notes.h"
#include "report/utf8.h"

namespace perfcast::analysis {
namespace {

using namespace report;
using cache::name_of;
using cachesim::LevelCounts;
using gpu::name_of;
using trace::Space;
using Cells = std::vector<std::string>;

constexpr std::array<std::pair<const char*, uint64_t LevelCounts::*>, 8> level_columns{
    {{"read_hits", &LevelCounts::read_hits},
     {"read_misses", &LevelCounts::read_misses},
     {"write_hits", &LevelCounts::write_hits},
     {"write_misses", &LevelCounts::write_misses},
     {"write_backs", &LevelCounts::write_backs},
     {"cold", &LevelCounts::cold},
     {"capacity", &LevelCounts::capacity},
     {"conflict", &LevelCounts::conflict}}};

// A spreadsheet would run a cell that starts with = + - or @, even in quotes. Semicolons are
// quoted because some split at them too.
std::string text_cell(std::string_view raw) {
  std::string text = utf8_line(raw);
  const size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && text.find_first_of("=+-@") == first) text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

Cells headings(const Cells& levels, bool host) {
  Cells cells{"machine",    "order",   "launch",        "kernel",     "global_size",
              "local_size", "status",  "estimated",     "file",       "line",
              "source",     "buffer",  "space",         "operation",  "accesses",
              "requests",   "sectors", "ideal_sectors", "wavefronts", "ideal_wavefronts"};
  for (const std::string& level : levels) {
    for (const auto& column : level_columns) cells.push_back(text_cell(level + "_" + column.first));
  }
  cells.insert(cells.end(), {"dram_read_bytes", "dram_write_bytes", "notes"});
  if (!host) return cells;
  cells.insert(cells.end(), {"process", "rank", "function", "access", "allocated_at"});
  for (const std::string& level : levels)
    cells.insert(cells.end(), {level + "_coherence", level + "_prefetches"});
  return cells;
}

Cells launch_cells(const gpu::LaunchResult& launch, const gpu::MachineResult& report) {
  const trace::Range& range = launch.launch.layout.range;
  return {text_cell(report.machine.name),
          std::string(sched::order_names[static_cast<size_t>(report.options.order)]),
          std::to_string(launch.launch.number),
          text_cell(launch.launch.kernel.name),
          gpu::size_text(range.global, range.dimensions),
          range.local[0] == 0 ? "" : gpu::size_text(range.local, range.dimensions),
          name_of(launch.launch.verdict.status),
          launch.is_estimated() ? "true" : "false"};
}

// A count that does not apply, or is not simulated, is empty rather than zero.
void add_counts(Cells& cells, const sched::Traffic& traffic, Space space,
                const machines::Gpu& machine, const Cells& levels) {
  const auto add = [&](bool applies, uint64_t count) {
    cells.push_back(applies ? std::to_string(count) : "");
  };
  const bool cached = space == Space::global || space == Space::image;
  add(true, traffic.accesses);
  add(true, traffic.requests);
  for (const bool applies : {cached, space == Space::local}) {
    add(applies, traffic.transactions);
    add(applies, traffic.ideal);
  }
  for (const std::string& name : levels) {
    const size_t i = std::ranges::find(machine.levels, name, &machines::CacheLevel::name) -
                     machine.levels.begin();
    const LevelCounts level = i < traffic.levels.size() ? traffic.levels[i] : LevelCounts{};
    for (const auto& column : level_columns)
      add(cached && i < machine.levels.size(), level.*column.second);
  }
  add(cached, traffic.dram.read_bytes);
  add(cached, traffic.dram.write_bytes);
}

// A row that is filled by the names of its columns.
class Row {
 public:
  explicit Row(const Cells& columns) : columns_(&columns), cells_(columns.size()) {}
  Row& set(const std::string& column, std::string_view text) {
    cells_.at(std::ranges::find(*columns_, column) - columns_->begin()) = text_cell(text);
    return *this;
  }
  Row& set(const std::string& column, uint64_t count) { return set(column, std::to_string(count)); }
  std::string text() const { return fmt::format("{}\r\n", fmt::join(cells_, ",")); }

 private:
  const Cells* columns_;
  Cells cells_;
};

void set_traffic(Row& row, const sched::HostTraffic& traffic, const machines::Cpu& cpu) {
  row.set("accesses", cache::accesses_of(traffic));
  for (size_t i = 0; i < traffic.levels.size(); ++i) {
    const std::string prefix = cpu.levels.at(i).name + "_";
    const sched::HostLevelCounts& level = traffic.levels[i];
    for (const auto& [name, count] : level_columns) row.set(prefix + name, level.*count);
    row.set(prefix + "coherence", level.coherence).set(prefix + "prefetches", level.prefetches);
  }
  row.set("dram_read_bytes", traffic.dram.read_bytes);
  row.set("dram_write_bytes", traffic.dram.write_bytes);
}

// A row for each access as it is written and each object that it reached; then what was not traced.
std::string process_rows(const cache::ProcessResult& report, const machines::Cpu& cpu, Row common) {
  const trace::HostProcess& process = report.process;
  const cache::Breakdown breakdown({&report, 1}, cpu);
  if (process.rank) common.set("rank", *process.rank);
  common.set("notes", fmt::format("{}", fmt::join(breakdown.notes, " ")));
  using Key = std::tuple<SourceLine, std::string, std::string, trace::HostOp, uint32_t>;
  std::map<Key, sched::HostTraffic> accesses;
  for (size_t i = 0; i < report.simulation.refs.size(); ++i) {
    const trace::HostReference& ref = process.refs.at(i);
    const trace::HostSite& site = process.sites.at(ref.site);
    if (cache::accesses_of(report.simulation.refs[i]) == 0) continue;
    accesses[{{site.file, site.line}, site.function, site.text, site.op, ref.object}] +=
        report.simulation.refs[i];
  }
  std::string text = accesses.empty() ? common.text() : "";
  for (const auto& [key, traffic] : accesses) {
    const auto& [place, function, access, op, index] = key;
    const trace::HostObject& object = process.objects.at(index);
    Row row = common;
    row.set("status", "traced").set("file", place.file).set("line", place.line);
    row.set("source", breakdown.lines.at(place).source).set("function", function);
    row.set("access", access).set("operation", name_of(op));
    row.set("buffer", object.name).set("space", name_of(object.kind));
    if (!object.file.empty())
      row.set("allocated_at", fmt::format("{}:{}", object.file, object.line));
    set_traffic(row, traffic, cpu);
    text += row.text();
  }
  for (const auto& [file, line, function, reason] : breakdown.untraced) {
    Row row = common;
    row.set("status", "untraced").set("file", file).set("line", line).set("function", function);
    text += row.set("notes", reason).text();
  }
  return text;
}

}  // namespace

std::string report_csv(const Result& result) {
  const std::vector<gpu::MachineResult>& gpus = result.kernels.gpus;
  const std::vector<cache::Result>& hosts = result.hosts;
  Cells levels;
  const auto add_levels = [&](const auto& machine) {
    for (size_t i = levels.size(); i < machine.levels.size(); ++i)
      levels.push_back(machine.levels[i].name);
  };
  for (const gpu::MachineResult& report : gpus) add_levels(report.machine);
  for (const cache::Result& host : hosts) add_levels(host.cpu);
  const Cells columns = headings(levels, !hosts.empty());
  const size_t notes_column = std::ranges::find(columns, "notes") - columns.begin();
  std::string text = fmt::format("{}\r\n", fmt::join(columns, ","));
  for (const gpu::MachineResult& report : gpus) {
    for (const gpu::LaunchResult& launch : report.launches) {
      const std::string notes = text_cell(caveats_on(launch, report));
      const auto add_row = [&](Cells cells) {
        cells.resize(columns.size());
        cells[notes_column] = notes;
        text += fmt::format("{}\r\n", fmt::join(cells, ","));
      };
      const gpu::Breakdown breakdown(launch);
      if (breakdown.lines.empty()) add_row(launch_cells(launch, report));
      for (const auto& [line, counts] : breakdown.lines) {
        const std::string source = text_cell(gpu::source_text(launch.launch, line));
        for (const auto& [key, traffic] : counts.accesses) {
          const trace::Region& region = launch.launch.kernel.regions[key.first];
          Cells cells = launch_cells(launch, report);
          cells.insert(cells.end(),
                       {text_cell(line.file), std::to_string(line.line), source,
                        text_cell(region.name), name_of(region.space), name_of(key.second)});
          add_counts(cells, traffic, region.space, report.machine, levels);
          add_row(std::move(cells));
        }
      }
    }
  }
  for (const cache::Result& host : hosts) {
    for (size_t i = 0; i < host.processes.size(); ++i) {
      Row common(columns);
      common.set("machine", host.cpu.name).set("kernel", "host").set("process", i + 1);
      text += process_rows(host.processes[i], host.cpu, common);
    }
  }
  return text;
}

}  // namespace perfcast::analysis
