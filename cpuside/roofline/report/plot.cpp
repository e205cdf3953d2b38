// The peaks that are drawn are the lowest flat and the lowest slanted one, and other levels of
// memory within 64 times the run. The five lowest dashed bounds are drawn if they are within 8
// times the run. Lines within 3% of each other are drawn as one.

#include "cpuside/roofline/report/plot.h"

#include <fmt/format.h>

#include <algorithm>

#include "cpuside/roofline/report/words.h"

namespace perfcast::roofline {
namespace {

using namespace report;

constexpr size_t most_lines = 11;  // each has a colour of its own
constexpr size_t most_bounds = 5;
constexpr double farthest_bound = 8;  // times the run's performance
constexpr double farthest_roof = 64;
constexpr double coincident = 1.03;
constexpr double reach = 8;  // to each side of the run's intensity

std::vector<Bound> nearest_bounds(const Metrics& metrics) {
  std::vector<Bound> shown;
  std::vector<size_t> names;
  size_t bounds = 0;
  std::array<size_t, 2> roofs{};  // flat and slanted
  for (const Bound& bound : metrics.bounds) {
    const auto same = std::ranges::find_if(shown, [&](const Bound& other) {
      return other.roof == bound.roof && other.slanted == bound.slanted &&
             bound.performance <= coincident * other.performance;
    });
    if (same != shown.end()) {
      const size_t count = ++names[same - shown.begin()];
      if (count <= 3) same->name += count == 3 ? ", ..." : ", " + bound.name;
      continue;
    }
    const double distance = bound.performance / metrics.performance;
    const bool wanted =
        bound.roof ? roofs[bound.slanted]++ == 0 || (bound.slanted && distance <= farthest_roof)
                   : distance <= farthest_bound && bounds++ < most_bounds;
    if (!wanted || shown.size() == most_lines) continue;
    shown.push_back(bound);
    names.push_back(1);
  }
  return shown;
}

chart::Panel panel_of(const Picture& picture, const Metrics& metrics) {
  chart::Panel panel{
      .y = {"flops a cycle", chart::Scale::log10, false, {picture.y[0], picture.y[1]}}};
  for (const Picture::Line& line : picture.lines) {
    const auto [from, to] = line.ends;
    panel.series.push_back({fmt::format("{}: {:.3g}", line.name, line.performance),
                            chart::Marker::none,
                            line.roof ? chart::Line::solid : chart::Line::dashed,
                            chart::category_colour(line.colour),
                            {{from[0], from[1]}, {to[0], to[1]}}});
  }
  panel.series.push_back({.name = fmt::format("this run: {:.3g}", metrics.performance),
                          .marker = chart::Marker::square,
                          .colour = {0, 0, 0},
                          .points = {{metrics.intensity, metrics.performance}}});
  return panel;
}

}  // namespace

std::optional<Picture> picture_of(const Metrics& metrics) {
  if (metrics.performance == 0) return std::nullopt;
  const std::vector<Bound> bounds = nearest_bounds(metrics);
  const double intensity = metrics.intensity;
  Picture picture{.x = {intensity / reach, intensity * reach},
                  .y = {metrics.performance / 3,
                        2 * (bounds.empty() ? metrics.performance : bounds.back().performance)}};
  for (const auto& [name, roof, slanted, performance] : bounds) {
    Picture::Line line{name, roof, performance, picture.lines.size()};
    for (size_t end = 0; end < 2; ++end) {
      const double slope = performance / intensity;
      const double y = std::clamp(slope * picture.x[end], picture.y[0], picture.y[1]);
      line.ends[end] = slanted ? std::array{y / slope, y} : std::array{picture.x[end], performance};
    }
    picture.lines.insert(picture.lines.begin(), line);
  }
  picture.caption =
      "Solid lines are the machine's peaks; dashed ones are bounds that this run's schedule sets. "
      "Those of memory slant. The legend gives each one's height at the run's intensity. "
      "Bounds far above the run are left out.";
  if (metrics.bytes == 0)
    picture.caption += " It moved no data, and is drawn as if it moved a byte.";
  return picture;
}

std::string plot_of(const Result& result, ImageFormat format) {
  chart::Chart plot{.title = "Extended roofline of " + result.run.function, .stacked = true};
  const std::vector<Metrics> all = metrics_of(result);
  for (const Metrics& metrics : all) {
    const std::optional<Picture> picture = picture_of(metrics);
    chart::Column& column = plot.columns.emplace_back(
        fmt::format("{}: {} ({})", metrics.cpu.name, bottleneck_name(metrics.analysis.bottleneck),
                    calls_words(metrics)),
        chart::Axis{"flops a byte, over all levels of memory", chart::Scale::log10});
    column.panels.push_back(picture ? panel_of(*picture, metrics)
                                    : chart::Panel{.if_empty = "no floating-point work"});
    if (!picture) continue;
    column.x.includes = {picture->x[0], picture->x[1]};
    plot.footnote = picture->caption;
  }
  if (!notes_of(all[0]).empty())
    plot.footnote += " The text report's notes say what the figures leave out.";
  return render(plot, format);
}

}  // namespace perfcast::roofline
