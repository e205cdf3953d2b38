// A white page to draw on, with cairo. Lengths are in points, and y grows downwards.
#pragma once

#include <memory>
#include <span>

#include "report/chart/chart.h"

namespace perfcast::report::chart {

inline constexpr Colour ink{0.1, 0.1, 0.1};
inline constexpr Colour faint_ink{0.35, 0.35, 0.35};

struct Place {
  double x = 0;
  double y = 0;
};

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
};

struct Font {
  double size = 7;
  bool bold = false;
  Colour colour = ink;
};

struct Mark {
  Place place;
  Marker marker = Marker::dot;
  Colour colour;
};

// Which part of a text is at the given place. `upright` is its middle, and it reads upwards.
enum class Anchor : uint8_t { left, middle, right, upright };

class Canvas {
 public:
  Canvas(double width, double height, ImageFormat format);
  ~Canvas();

  double width_of(const std::string& text, const Font& font);
  std::vector<std::string> wrap(const std::string& text, const Font& font, double width);
  // `place` is on the baseline. What is wider than `room` ends in an ellipsis.
  void text(const std::string& text, Place place, const Font& font, Anchor anchor, double room);

  void line(std::span<const Place> places, Colour colour, double width, bool dashed = false);
  void frame(const Box& box, Colour colour);
  // The shades from 0 on the left to 1.
  void shades(const Box& box);
  // Later ones cover earlier ones. `box` holds them all.
  void marks(std::span<const Mark> marks, double radius, const Box& box);

  // The file. An SVG draws its letters as outlines, and holds these two as text for search and
  // for screen readers.
  std::string finish(const std::string& title, const std::string& description);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace perfcast::report::chart
