#include <fmt/format.h>

#include "tune/report/report.h"

namespace perfcast::report {
namespace {

chart::Column column_of(const loop::RegionResult& region) {
  using Status = loop::Outcome::Status;
  chart::Series timed{.name = "timed", .colour = chart::category_colour(0)};
  chart::Series slow{
      .name = "stopped early", .marker = chart::Marker::triangle, .colour = {0.6, 0.6, 0.6}};
  chart::Series best{"best so far", chart::Marker::none, chart::Line::solid,
                     chart::category_colour(1)};
  double count = 0;
  for (const loop::Trial& trial : region.trials) {
    ++count;
    const loop::Outcome& outcome = trial.outcome;
    if (outcome.seconds.empty() || outcome.status == Status::wrong) continue;
    const double seconds = std::ranges::min(outcome.seconds);
    (outcome.status == Status::slow ? slow : timed).points.push_back({count, seconds});
    if (outcome.status == Status::slow) continue;
    const double before = best.points.empty() ? seconds : best.points.back().y;
    best.points.insert(best.points.end(), {{count, before}, {count, std::min(before, seconds)}});
  }
  chart::Panel panel{.y = {"seconds", chart::Scale::log10},
                     .series = {timed, slow, best},
                     .if_empty = "nothing was timed"};
  std::vector<loop::Timing> lines = region.baselines;
  if (region.original) lines.insert(lines.begin(), *region.original);
  for (const loop::Timing& line : lines) {
    if (line.seconds.empty()) continue;
    panel.series.push_back({line.name,
                            chart::Marker::none,
                            chart::Line::dashed,
                            chart::category_colour(panel.series.size() - 1),
                            {{0, line.median()}, {count + 1, line.median()}}});
  }
  return {region_name(region), {.label = "candidates, in order", .whole = true}, {panel}};
}

}  // namespace

std::string tune_plot(const loop::Result& result, ImageFormat format) {
  chart::Chart picture{
      .title = "How the search converged",
      .subtitle = fmt::format("{}; {} search", result.file,
                              loop::method_names.at(static_cast<size_t>(result.method))),
      .footnote = "A candidate's time is its fastest run; a dashed line is a median.",
      .stacked = true};
  for (const loop::RegionResult& region : result.regions)
    picture.columns.push_back(column_of(region));
  return chart::render(picture, format);
}

}  // namespace perfcast::report
