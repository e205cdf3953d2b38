#include <fmt/ranges.h>

#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "cpuside/cache/report/report.h"

namespace perfcast::cache {
namespace {

using namespace report;

constexpr double kibibyte = 1024;

double percent_of(uint64_t part, uint64_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

// From 1 KiB, as no cache is smaller.
std::vector<chart::Point> curve(const cachesim::ReuseHistogram& histogram, uint32_t line) {
  const uint64_t reads =
      std::accumulate(histogram.reads.begin(), histogram.reads.end(), histogram.beyond);
  const std::vector<uint64_t> misses = misses_by_size(histogram);
  std::vector<chart::Point> points;
  for (size_t bin = 0; reads > 0 && bin < misses.size(); ++bin) {
    const double size = static_cast<double>(cachesim::ReuseHistogram::limit(bin) * line) / kibibyte;
    if (size >= 1) points.push_back({size, percent_of(misses[bin], reads)});
  }
  return points;
}

}  // namespace

std::string miss_plot(std::span<const Result> hosts, ImageFormat format) {
  chart::Column column{.x = {.label = "cache size (KiB)", .scale = chart::Scale::log2}};
  std::vector<std::string> machines;
  for (size_t i = 0; i < hosts.size(); ++i) {
    const machines::Cpu& cpu = hosts[i].cpu;
    const Breakdown breakdown(hosts[i]);
    base::require(breakdown.total.loads > 0,
                  "--plot: there is nothing to draw, as no load of host code was traced");
    machines.push_back(fmt::format("{}{}{}", cpu.name, cpu.changes.empty() ? "" : " ",
                                   fmt::join(cpu.changes, " ")));
    for (size_t depth = 0; depth < breakdown.reuse.size(); ++depth) {
      const machines::CpuLevel& level = cpu.levels[depth];
      const sched::HostLevelCounts& counts = breakdown.total.levels[depth];
      if (depth == column.panels.size()) {
        column.panels.push_back({.title = fmt::format("The reads that reach {}", level.name),
                                 .y = {.label = "would miss (%)", .includes = {0}},
                                 .if_empty = "none"});
      }
      if (counts.reads() == 0) continue;
      const chart::Colour colour = chart::category_colour(i);
      std::vector<chart::Series>& series = column.panels[depth].series;
      series.push_back({cpu.name + ": fully associative LRU", chart::Marker::none,
                        chart::Line::solid, colour, curve(breakdown.reuse[depth], level.line)});
      series.push_back(
          {cpu.name + ": as simulated",
           chart::Marker::square,
           chart::Line::none,
           colour,
           {{.x = static_cast<double>(level.size) / kibibyte,
             .y = percent_of(counts.read_misses, counts.reads()),
             .label = fmt::format("{}, {}-way", base::format_bytes(level.size), level.ways)}}});
    }
  }
  const size_t untraced = count_places(Breakdown(hosts[0]).untraced);
  return chart::render(
      {.title = "Miss rate against cache size",
       .subtitle = fmt::format("{}, on {}", host_title(hosts[0]), fmt::join(machines, ", ")),
       .columns = {column},
       .footnote =
           "A mark above its curve shows conflict or coherence misses." +
           (untraced == 0 ? "" : fmt::format(" Places that were not traced: {}.", untraced)),
       .panel_height = 110},
      format);
}

}  // namespace perfcast::cache
