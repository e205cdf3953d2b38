// The columns are a promise to users' scripts: add, but never rename.

#include <fmt/ranges.h>

#include <algorithm>

#include "report/breakdown.h"
#include "report/export_notes.h"
#include "report/exports.h"
#include "report/utf8.h"

namespace perfcast::report {
namespace {

using cachesim::LevelCounts;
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

Cells headings(const Cells& levels) {
  Cells cells{"machine",    "order",   "launch",        "kernel",     "global_size",
              "local_size", "status",  "estimated",     "file",       "line",
              "source",     "buffer",  "space",         "operation",  "accesses",
              "requests",   "sectors", "ideal_sectors", "wavefronts", "ideal_wavefronts"};
  for (const std::string& level : levels) {
    for (const auto& column : level_columns) cells.push_back(text_cell(level + "_" + column.first));
  }
  cells.insert(cells.end(), {"dram_read_bytes", "dram_write_bytes", "notes"});
  return cells;
}

Cells launch_cells(const LaunchReport& launch, const Report& report) {
  const trace::Range& range = launch.launch.layout.range;
  return {text_cell(report.machine.name),
          std::string(sched::order_names[static_cast<size_t>(report.options.order)]),
          std::to_string(launch.launch.number),
          text_cell(launch.launch.kernel.name),
          size_text(range.global, range.dimensions),
          range.local[0] == 0 ? "" : size_text(range.local, range.dimensions),
          name_of(launch.launch.verdict.status),
          is_estimated(launch) ? "true" : "false"};
}

// A count that does not apply, or is not simulated, is empty rather than zero.
void add_counts(Cells& cells, const sched::Traffic& traffic, Space space,
                const machines::Machine& machine, const Cells& levels) {
  const auto add = [&](bool applies, uint64_t count) {
    cells.push_back(applies ? std::to_string(count) : "");
  };
  const bool cached = space == Space::global || space == Space::image;
  add(true, traffic.accesses);
  add(true, traffic.requests);
  for (const bool applies : {cached, space == Space::local}) {
    add(applies, traffic.cost);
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

}  // namespace

std::string report_csv(std::span<const Report> reports) {
  Cells levels;
  for (const Report& report : reports) {
    for (const machines::CacheLevel& level : report.machine.levels) {
      if (std::ranges::count(levels, level.name) == 0) levels.push_back(level.name);
    }
  }
  const Cells columns = headings(levels);
  std::string text = fmt::format("{}\r\n", fmt::join(columns, ","));
  for (const Report& report : reports) {
    for (const LaunchReport& launch : report.launches) {
      const std::string notes = text_cell(caveats_on(launch, report));
      const auto add_row = [&](Cells cells) {
        cells.resize(columns.size() - 1);
        text += fmt::format("{},{}\r\n", fmt::join(cells, ","), notes);
      };
      const Breakdown breakdown(launch);
      if (breakdown.lines.empty()) add_row(launch_cells(launch, report));
      for (const auto& [line, counts] : breakdown.lines) {
        const std::string source = text_cell(source_text(launch.launch, line));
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
  return text;
}

}  // namespace perfcast::report
