// The roofline report's one screen.

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "cpuside/roofline/report/tables.h"
#include "cpuside/roofline/report/words.h"
#include "report/table.h"

namespace perfcast::report {
namespace {

using fmt::format;

constexpr size_t lines_on_screen = 5;
constexpr size_t speed_ups_on_screen = 6;
constexpr double worthwhile = 1.005;

std::string performance_text(const RooflineReport& report, const RooflineMetrics& metrics) {
  std::string text = format("{:.3f} flops a cycle: {} flops in {} cycles", metrics.performance,
                            count_text(metrics.flops), count_text(metrics.cycles));
  if (metrics.seconds) {
    text += format(", or {} at {:.3g} GHz", base::format_seconds(*metrics.seconds),
                   report.cpu.core.clock_ghz);
  }
  return paragraph(text + ".", 2);
}

std::string speed_ups_text(const RooflineReport& report, const RooflineMetrics& metrics, bool all) {
  if (report.analysis.sensitivities.empty()) return "";
  Table table({"resource", "with", "cycles", "speed-up"}, 2);
  size_t shown = 0;
  for (const roofline::Sensitivity& one : report.analysis.sensitivities) {
    const double speed_up = metrics.speed_up(one);
    if (!all && (speed_up < worthwhile || ++shown > speed_ups_on_screen)) break;
    table.add({one.resource, one.change, count_text(one.cycles), format("{:.2f}x", speed_up)});
  }
  return "\n" + (table.empty() ? "  No one resource, made twice as good, would speed it up.\n"
                               : table.text(2));
}

std::string machine_text(const RooflineReport& report, const RooflineRun& run,
                         RooflineDetail detail, Style style) {
  const RooflineMetrics metrics(report, run);
  const bool full = detail == RooflineDetail::full;
  std::string text;
  const std::string title =
      paragraph(format("{} on {}: {}", run.run.function, report.cpu.name, calls_words(report)), 0);
  text += style.strong(title.substr(0, title.size() - 1)) + "\n";
  if (!report.cpu.changes.empty() && detail != RooflineDetail::performance)
    text += paragraph(format("Changed: {}", fmt::join(report.cpu.changes, " ")), 2);
  if (detail != RooflineDetail::performance)
    text += paragraph(format("The core's figures are from {}.", report.cpu.core_sources), 2);
  text += performance_text(report, metrics);
  if (detail != RooflineDetail::performance) {
    text += "\n  " + style.strong("Bottleneck: " + bottleneck_name(report.analysis.bottleneck));
    text += "\n" + paragraph(bottleneck_words(report), 2, 0);
    if (!full && !metrics.lines.empty())
      text += "\n" + roofline_lines_text(metrics, lines_on_screen);
  }
  text += speed_ups_text(report, metrics, full);
  const std::vector<std::string> notes = roofline_notes(report, run);
  if (!notes.empty()) text += "\n";
  for (const std::string& note : notes) text += paragraph(note, 2);
  return full ? text + roofline_tables_text(report, metrics, style) : text;
}

}  // namespace

std::string roofline_text(const RooflineRun& run, RooflineDetail detail, Style style) {
  std::vector<std::string> parts;
  Table comparison({"machine", "bottleneck", "cycles", "flops a cycle", "time"}, 2);
  for (const RooflineReport& report : run.reports) {
    parts.push_back(machine_text(report, run, detail, style));
    const RooflineMetrics metrics(report, run);
    comparison.add({report.cpu.name, bottleneck_name(report.analysis.bottleneck),
                    count_text(metrics.cycles), format("{:.3f}", metrics.performance),
                    metrics.seconds ? base::format_seconds(*metrics.seconds) : "-"});
  }
  if (parts.size() > 1) parts.push_back(style.strong("Machines") + "\n" + comparison.text(2));
  return format("{}", fmt::join(parts, "\n"));
}

}  // namespace perfcast::report
