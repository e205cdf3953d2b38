#include "cpuside/roofline/report/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "cpuside/roofline/report/words.h"
#include "report/table.h"

namespace perfcast::report {
namespace {

using fmt::format;
using Cells = std::vector<std::string>;

std::string bound_text(std::optional<double> bound) {
  return bound ? format("{:.3f}", *bound) : "-";
}

// A row for each unit that was used.
Table unit_table(const RooflineMetrics& metrics, Cells headings,
                 const std::function<Cells(const UnitMetrics&)>& figures) {
  headings.insert(headings.begin(), "resource");
  Table table(std::move(headings), 1);
  for (const UnitMetrics& unit : metrics.units) {
    if (unit.use.nodes == 0 && unit.span == 0) continue;
    Cells cells = figures(unit);
    cells.insert(cells.begin(), unit.name);
    table.add(std::move(cells));
  }
  return table;
}

std::string or_none(const Table& table) { return table.empty() ? "  None.\n" : table.text(2); }

// In as many blocks of columns as the page needs. Of a symmetric one, only the lower half.
std::string matrix_text(const CyclePairs& table, const std::string& corner,
                        const std::function<std::string(const CyclePairs::Pair&)>& figure) {
  const bool symmetric =
      std::ranges::equal(table.rows, table.columns, {}, &NamedCycles::name, &NamedCycles::name);
  const size_t count = table.columns.size() - (symmetric && !table.columns.empty() ? 1 : 0);
  constexpr size_t names_width = 22;
  constexpr size_t figure_width = 11;
  std::string text;
  for (size_t first = 0, end = 0; first < count; first = end) {
    Cells headings{corner};
    for (size_t width = names_width; end < count; headings.push_back(table.columns[end++].name)) {
      width += 2 + std::max(figure_width, table.columns[end].name.size());
      if (width > page_width) break;
    }
    Table block(headings, 1);
    for (size_t row = symmetric ? first + 1 : 0; row < table.rows.size(); ++row) {
      Cells cells{table.rows[row].name};
      for (size_t column = first; column < (symmetric ? std::min(end, row) : end); ++column)
        cells.push_back(figure(table.pairs[row][column]));
      block.add(std::move(cells));
    }
    text += (text.empty() ? "" : "\n") + block.text(2);
  }
  return text;
}

std::string pairs_text(const CyclePairs& table) {
  const std::string spans =
      matrix_text(table, "span of both", [](const auto& pair) { return count_text(pair.span); });
  if (spans.empty()) return "  None.\n";
  return spans + "\n" + matrix_text(table, "overlap", [](const auto& pair) {
           return format("{:.3f}", pair.overlap);
         });
}

std::string reuse_text(const cachesim::ReuseHistogram& reuse, uint32_t line) {
  using Histogram = cachesim::ReuseHistogram;
  Table table({"distance in lines", "fits in", "accesses"}, 1);
  for (size_t bin = 0; bin < reuse.reads.size(); ++bin) {
    if (reuse.reads[bin] == 0) continue;
    const uint64_t least = bin == 0 ? 1 : Histogram::limit(bin - 1) + 1;
    const uint64_t most = Histogram::limit(bin);
    table.add({(least == most ? "" : count_text(least) + " to ") + count_text(most),
               base::format_bytes(most * line), count_text(reuse.reads[bin])});
  }
  table.add({"first use", "-", count_text(reuse.beyond)});
  return table.text(2);
}

std::string buffers_text(const RooflineMetrics& metrics) {
  Table table({"buffer", "size", "stall cycles", "of all", "mean occupancy", "of its size"}, 1);
  for (const auto& [name, size, stalls, occupancy] : metrics.buffers) {
    table.add({name, size == 0 ? "unlimited" : count_text(size), count_text(stalls),
               percent(stalls, metrics.cycles), size == 0 ? "-" : format("{:.1f}", occupancy),
               size == 0 ? "-" : format("{:.1f}%", 100 * occupancy / size)});
  }
  return table.text(2);
}

std::string ports_text(const roofline::Schedule& schedule) {
  Table table({"port", "uses", "a cycle"}, 1);
  const auto add = [&](const std::string& name, uint64_t uses) {
    if (uses > 0)
      table.add({name, count_text(uses), format("{:.3f}", 1.0 * uses / schedule.cycles)});
  };
  for (size_t port = 0; port < machines::max_ports; ++port)
    add(format("{}", port), schedule.port_uses[port]);
  add("AGUs", schedule.agu_uses);
  return or_none(table);
}

std::string groups_text(const RooflineMetrics& metrics) {
  Table table({"group", "span", "of all"}, 1);
  for (const NamedCycles& group : metrics.groups)
    table.add({group.name, count_text(group.cycles), percent(group.cycles, metrics.cycles)});
  return table.text(2);
}

std::string bottlenecks_text(const RooflineMetrics& metrics) {
  std::string text = or_none(
      unit_table(metrics, {"issue", "latency", "latency only"}, [&](const UnitMetrics& unit) {
        return Cells{bound_text(metrics.bound(unit.issue_span)),
                     bound_text(metrics.bound(unit.span)),
                     bound_text(metrics.bound(unit.latency_effects()))};
      }));
  Table alone({"buffer", "stalls alone"}, 1);
  for (const BufferMetrics& buffer : metrics.buffers) {
    if (buffer.stalls > 0) alone.add({buffer.name, bound_text(metrics.bound(buffer.stalls))});
  }
  if (alone.empty()) return text;
  const auto bound = [&](const auto& pair) { return bound_text(metrics.bound(pair.span)); };
  return format("{}\n{}\n{}\n{}", text,
                matrix_text(metrics.issue_stall_pairs, "issue and stall", bound),
                matrix_text(metrics.span_stall_pairs, "latency and stall", bound), alone.text(2));
}

std::string totals_text(const RooflineReport& report, const RooflineMetrics& metrics) {
  const roofline::Analysis& analysis = report.analysis;
  Table table({"total", "count", "cycles"}, 1);
  table.add({"flops", count_text(metrics.flops), count_text(metrics.groups[0].cycles)});
  table.add({"memory operations", count_text(analysis.schedule.memory_ops),
             count_text(metrics.groups[1].cycles)});
  table.add({"nodes", count_text(analysis.nodes), count_text(metrics.cycles)});
  table.add({"nodes fetched", count_text(analysis.schedule.fetched)});
  uint64_t prefetches = 0;
  for (const UnitMetrics& unit : metrics.units) prefetches += unit.use.prefetches;
  table.add({"prefetches", count_text(prefetches)});
  table.add({"register spills", count_text(analysis.spills)});
  table.add({"lines of data", count_text(analysis.data_set_lines)});
  table.add({"bytes moved", count_text(metrics.bytes)});
  table.add({"flops a byte", metrics.bytes == 0 ? "-" : format("{:.3f}", metrics.intensity)});
  table.add({"flops a cycle", format("{:.3f}", metrics.performance)});
  return table.text(2);
}

}  // namespace

std::string roofline_lines_text(const RooflineMetrics& metrics, size_t most) {
  Table table({"line", "source", "cycles", "share", "flops"}, 2);
  for (const auto& [place, use] :
       std::span(metrics.lines).first(std::min(most, metrics.lines.size()))) {
    if (use.cycles == 0 && most < SIZE_MAX) break;
    std::string source = place->source.empty() ? place->function : place->source;
    std::ranges::replace(source, '\t', ' ');
    table.add({line_name(*place), source.erase(0, source.find_first_not_of(' ')),
               count_text(use.cycles), percent(use.cycles, metrics.cycles), count_text(use.flops)});
  }
  return or_none(table);
}

std::string roofline_tables_text(const RooflineReport& report, const RooflineMetrics& metrics,
                                 Style style) {
  std::string text;
  const auto section = [&](const std::string& title, const std::string& body) {
    text += format("\n{}\n{}", style.strong(title), body);
  };
  section("Reuse distances", reuse_text(report.analysis.reuse, report.cpu.core.line));
  section("Resources", or_none(unit_table(
                           metrics, {"ops", "span", "issue span", "stall span", "max occupancy"},
                           [](const UnitMetrics& unit) {
                             return Cells{count_text(unit.use.ops), count_text(unit.span),
                                          count_text(unit.issue_span), count_text(unit.stall_span),
                                          count_text(unit.use.max_occupancy)};
                           })));
  section("Buffers", buffers_text(metrics));
  section("Ports", ports_text(report.analysis.schedule));
  section("Groups", groups_text(metrics));
  for (const CyclePairs* table : metrics.all_pairs()) section(table->title, pairs_text(*table));
  section("Bottlenecks, in flops a cycle", bottlenecks_text(metrics));
  section("Time breakdown, in cycles",
          or_none(unit_table(
              metrics, {"minimum", "issue effects", "latency effects", "stall effects", "total"},
              [](const UnitMetrics& unit) {
                return Cells{count_text(unit.minimum), count_text(unit.issue_effects()),
                             count_text(unit.latency_effects()), count_text(unit.stall_effects()),
                             count_text(unit.stall_span)};
              })));
  section("Totals", totals_text(report, metrics));
  section("Cycles by source line", roofline_lines_text(metrics, SIZE_MAX));
  return text;
}

}  // namespace perfcast::report
