// Lays a chart out on the page.

#include "report/chart/chart.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "report/chart/canvas.h"
#include "report/chart/ruler.h"

namespace perfcast::report::chart {
namespace {

constexpr Font title_font{10, true};
constexpr Font heading_font{8, true};
constexpr Font label_font{7.5};
constexpr Font tick_font{6.5, false, faint_ink};
constexpr Font note_font{6.5, false, faint_ink};
constexpr Colour grid_colour{0.91, 0.91, 0.91};
constexpr double margin = 8;
constexpr double inset = 5;  // between a panel's frame and its outermost points
constexpr double largest_radius = 2.2;

// A panel's data on the page.
struct Mapping {
  Ruler x;
  Ruler y;
  Box box;

  bool shows(const Point& point) const { return x.shows(point.x) && y.shows(point.y); }
  double left(double value) const {
    return box.x + inset + x.share(value) * (box.width - 2 * inset);
  }
  double top(double value) const {
    return box.bottom() - inset - y.share(value) * (box.height - 2 * inset);
  }
  Place operator()(const Point& point) const { return {left(point.x), top(point.y)}; }
};

// One for each panel, with no place yet.
std::vector<Mapping> mappings_of(const Column& column) {
  Ruler x(column.x);
  std::vector<Mapping> mappings;
  for (const Panel& panel : column.panels) {
    Mapping& mapping = mappings.emplace_back(x, Ruler(panel.y));
    for (const Series& series : panel.series) {
      for (const Point& point : series.points) {
        if (!mapping.shows(point)) continue;
        x.include(point.x);
        mapping.y.include(point.y);
      }
    }
  }
  for (Mapping& mapping : mappings) mapping.x = x;
  return mappings;
}

// Of marks of one kind on one spot, only the last can be seen.
std::vector<Mark> visible(const std::vector<Mark>& marks, double spot) {
  std::set<std::tuple<int, int, Marker>> taken;
  std::vector<Mark> kept;
  for (auto mark = marks.rbegin(); mark != marks.rend(); ++mark) {
    if (taken.emplace(mark->place.x / spot, mark->place.y / spot, mark->marker).second)
      kept.push_back(*mark);
  }
  std::ranges::reverse(kept);
  return kept;
}

class Painter {
 public:
  // Without `data` it only finds how high the page must be.
  Painter(const Chart& chart, Canvas& canvas, bool data)
      : chart_(chart), canvas_(canvas), data_(data), room_(chart.width - 2 * margin) {}

  double paint() {
    double y = margin;
    if (!chart_.title.empty())
      canvas_.text(chart_.title, {margin, y += 9}, title_font, Anchor::left, room_);
    y = paragraph(chart_.subtitle, label_font, y + 2);
    if (chart_.stacked) {
      for (const Column& shown : chart_.columns) {
        if (!shown.heading.empty())
          canvas_.text(shown.heading, {margin, y += 16}, heading_font, Anchor::left, room_);
        y = column(shown, {margin, legend({&shown, 1}, y) + 4, room_});
      }
      return std::ceil(paragraph(chart_.footnote, note_font, y + 5) + margin);
    }
    y = legend(chart_.columns, y) + 4;
    const double width = room_ / std::max<size_t>(1, chart_.columns.size());
    double bottom = y;
    for (size_t i = 0; i < chart_.columns.size(); ++i)
      bottom = std::max(bottom, column(chart_.columns[i], {margin + i * width, y, width}));
    return std::ceil(paragraph(chart_.footnote, note_font, bottom + 5) + margin);
  }

 private:
  // These three start below `y`, and return where they ended.
  double paragraph(const std::string& text, const Font& font, double y) {
    for (const std::string& line : canvas_.wrap(text, font, room_))
      canvas_.text(line, {margin, y += font.size * 1.35}, font, Anchor::left, room_);
    return y;
  }

  double legend(std::span<const Column> columns, double y) {
    std::set<std::string> named{""};
    double x = chart_.width;
    const auto add = [&](const Series& series) {
      if (series.points.empty() || !named.insert(series.name).second) return;
      const double key = series.line == Line::none ? 6 : 16;
      const double width = key + 3 + canvas_.width_of(series.name, label_font);
      if (x + width > chart_.width - margin) {
        x = margin;
        y += 12;
      }
      const Box box{x, y - 2.6, key};
      if (series.line != Line::none)
        stroke(series, std::array{Place{x, box.y}, Place{box.right(), box.y}});
      canvas_.marks(std::array{Mark{{x + key / 2, box.y}, series.marker, series.colour}},
                    largest_radius, box);
      canvas_.text(series.name, {x + key + 3, y}, label_font, Anchor::left, room_ - key - 3);
      x += width + 10;
    };
    for (const Column& column : columns) {
      for (const Panel& panel : column.panels) std::ranges::for_each(panel.series, add);
    }
    return y;
  }

  double column(const Column& column, const Box& space) {
    std::vector<Mapping> mappings = mappings_of(column);
    if (mappings.empty()) return space.y;
    double labels = 0;
    for (const Mapping& mapping : mappings) labels = std::max(labels, widest(y_ticks(mapping)));
    const double left = space.x + 16 + labels;
    Box box{left, space.y, space.right() - 8 - left};
    if (!column.heading.empty() && !chart_.stacked)
      canvas_.text(column.heading, {left, box.y += 10}, heading_font, Anchor::left, box.width + 8);
    const std::vector<Tick> ticks = fitting_ticks(mappings[0].x, box.width - 2 * inset);
    for (size_t i = 0; i < mappings.size(); ++i) {
      const Panel& shown = column.panels[i];
      box.y = box.bottom() + (shown.title.empty() ? 6 : 14);
      box.height = chart_.panel_height;
      mappings[i].box = box;
      canvas_.text(shown.y.label, {space.x + 7, box.y + box.height / 2}, label_font,
                   Anchor::upright, box.height + 10);
      if (data_) panel(shown, mappings[i], ticks, column.colour_bar);
    }
    for (const Tick& tick : ticks) tick_below(tick, {mappings[0].left(tick.value), box.bottom()});
    double y = box.bottom() + 21;
    canvas_.text(column.x.label, {left + box.width / 2, y}, label_font, Anchor::middle, box.width);
    if (!column.colour_bar) return y;
    const Box bar{left + inset, y + 8, box.width - 2 * inset, 5};
    const Ruler ruler({.whole = true, .includes = {0, column.colour_bar->highest}});
    canvas_.shades(bar);
    for (const Tick& tick : fitting_ticks(ruler, bar.width))
      tick_below(tick, {bar.x + ruler.share(tick.value) * bar.width, bar.bottom()});
    y = bar.bottom() + 21;
    canvas_.text(column.colour_bar->label, {left + box.width / 2, y}, label_font, Anchor::middle,
                 box.width);
    return y;
  }

  void panel(const Panel& panel, const Mapping& mapping, const std::vector<Tick>& x_ticks,
             const std::optional<ColourBar>& bar) {
    const Box& box = mapping.box;
    canvas_.text(panel.title, {box.x, box.y - 3.5}, label_font, Anchor::left, box.width + 8);
    if (std::ranges::all_of(panel.series, [](const Series& s) { return s.points.empty(); })) {
      canvas_.frame(box, faint_ink);
      canvas_.text(panel.if_empty, {box.x + box.width / 2, box.y + box.height / 2 + 2}, note_font,
                   Anchor::middle, box.width);
      return;
    }
    for (const Tick& tick : x_ticks) {
      const double x = mapping.left(tick.value);
      rule({x, box.y}, {x, box.bottom()}, grid_colour);
    }
    for (const Tick& tick : y_ticks(mapping)) {
      const double y = mapping.top(tick.value);
      rule({box.x, y}, {box.right(), y}, grid_colour);
      rule({box.x - 2, y}, {box.x, y}, faint_ink);
      canvas_.text(tick.label, {box.x - 4, y + 2.3}, tick_font, Anchor::right, room_);
    }
    canvas_.frame(box, faint_ink);
    points(panel, mapping, bar);
    point_labels(panel, mapping);
  }

  void points(const Panel& panel, const Mapping& mapping, const std::optional<ColourBar>& bar) {
    const Ruler shades({.whole = true, .includes = {0, bar ? bar->highest : 1}});
    std::vector<Mark> marks;
    for (const Series& series : panel.series) {
      std::vector<Place> places;
      for (const Point& point : series.points) {
        if (!mapping.shows(point)) continue;
        places.push_back(mapping(point));
        if (series.marker == Marker::none) continue;
        marks.push_back({places.back(), series.marker,
                         point.value ? shade_colour(shades.share(*point.value)) : series.colour});
      }
      if (series.line != Line::none) stroke(series, places);
    }
    marks = visible(marks, 0.33);
    const double area = mapping.box.width * mapping.box.height;
    const double radius = 0.22 * std::sqrt(area / (visible(marks, 1).size() + 1));
    canvas_.marks(marks, std::clamp(radius, 0.9, largest_radius), mapping.box);
  }

  // Each goes to the first corner of its point that is inside the panel and free.
  void point_labels(const Panel& panel, const Mapping& mapping) {
    const Box& box = mapping.box;
    std::vector<Box> taken;
    const auto fits = [&](const Box& a) {
      return a.x >= box.x && a.right() <= box.right() && a.y >= box.y &&
             a.bottom() <= box.bottom() && std::ranges::none_of(taken, [&](const Box& b) {
               return a.x < b.right() && b.x < a.right() && a.y < b.bottom() && b.y < a.bottom();
             });
    };
    for (const Series& series : panel.series) {
      for (const Point& point : series.points) {
        if (point.label.empty() || !mapping.shows(point)) continue;
        const Font font{7, false, series.colour};
        const auto [x, y] = mapping(point);
        const double width = std::min(canvas_.width_of(point.label, font), box.width / 2 - 4);
        std::vector<Box> corners;
        for (const double top : {y - 10, y + 2, y - 18, y + 10}) {
          for (const double left : {x + 3, x - 3 - width}) corners.push_back({left, top, width, 8});
        }
        const auto free = std::ranges::find_if(corners, fits);
        const Box at = taken.emplace_back(free != corners.end() ? *free : corners[0]);
        canvas_.text(point.label, {at.x, at.y + 6.5}, font, Anchor::left, width + 0.1);
      }
    }
  }

  std::vector<Tick> y_ticks(const Mapping& mapping) const {
    return mapping.y.ticks(std::clamp<int>(chart_.panel_height / 15, 5, 10));
  }

  double widest(const std::vector<Tick>& ticks) {
    double width = 0;
    for (const Tick& tick : ticks) width = std::max(width, canvas_.width_of(tick.label, tick_font));
    return width;
  }

  std::vector<Tick> fitting_ticks(const Ruler& ruler, double width) {
    for (int most = 10;; --most) {
      std::vector<Tick> ticks = ruler.ticks(most);
      if (most == 3 || ticks.size() * (widest(ticks) + 12) <= width) return ticks;
    }
  }

  void tick_below(const Tick& tick, Place place) {
    rule(place, {place.x, place.y + 2}, faint_ink);
    canvas_.text(tick.label, {place.x, place.y + 9.5}, tick_font, Anchor::middle, room_);
  }

  void rule(Place from, Place to, Colour colour) {
    canvas_.line(std::array{from, to}, colour, 0.5);
  }

  void stroke(const Series& series, std::span<const Place> places) {
    canvas_.line(places, series.colour, 1.1, series.line == Line::dashed);
  }

  const Chart& chart_;
  Canvas& canvas_;
  bool data_;
  double room_;
};

std::string description_of(const Chart& chart) {
  std::vector<std::string> lines{chart.subtitle};
  for (const Column& column : chart.columns) {
    lines.push_back(column.heading);
    for (const Panel& panel : column.panels)
      lines.push_back(fmt::format("{}: {} against {}", panel.title, panel.y.label, column.x.label));
  }
  lines.push_back(chart.footnote);
  std::erase(lines, "");
  return fmt::format("{}", fmt::join(lines, " | "));
}

}  // namespace

std::string render(const Chart& chart, ImageFormat format) {
  Canvas scrap(1, 1, ImageFormat::png);
  Canvas canvas(chart.width, Painter(chart, scrap, false).paint(), format);
  Painter(chart, canvas, true).paint();
  return canvas.finish(chart.title, description_of(chart));
}

}  // namespace perfcast::report::chart
