#include "report/chart/canvas.h"

#include <cairo-svg.h>
#include <cairo.h>

#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/text.h"
#include "report/utf8.h"

namespace perfcast::report {

ImageFormat image_format(const std::string& file) {
  const std::string name = base::lower_case(file);
  if (name.ends_with(".png")) return ImageFormat::png;
  base::require<base::UsageError>(name.ends_with(".svg"),
                                  "--plot {}: the name must end in .png or .svg", file);
  return ImageFormat::svg;
}

namespace chart {
namespace {

constexpr double png_scale = 3;        // pixels to a point
constexpr double svg_image_scale = 4;  // the same, for crowded marks
constexpr size_t most_svg_marks = 300;

struct Release {
  void operator()(cairo_surface_t* surface) const { cairo_surface_destroy(surface); }
  void operator()(cairo_t* context) const { cairo_destroy(context); }
  void operator()(cairo_pattern_t* pattern) const { cairo_pattern_destroy(pattern); }
  void operator()(cairo_font_options_t* options) const { cairo_font_options_destroy(options); }
};
template <class T>
using Owned = std::unique_ptr<T, Release>;
using Surface = Owned<cairo_surface_t>;
using Context = Owned<cairo_t>;

cairo_status_t append(void* bytes, const unsigned char* data, unsigned size) {
  static_cast<std::string*>(bytes)->append(reinterpret_cast<const char*>(data), size);
  return CAIRO_STATUS_SUCCESS;
}

void check(cairo_status_t status) {
  base::require(status == CAIRO_STATUS_SUCCESS, "cannot draw the plot: {}",
                cairo_status_to_string(status));
}

Surface image(cairo_format_t format, double width, double height, double scale) {
  return Surface(
      cairo_image_surface_create(format, std::ceil(width * scale), std::ceil(height * scale)));
}

// Where the character that ends at `end` begins.
size_t last_character(const std::string& text, size_t end) {
  while ((text[--end] & 0xc0) == 0x80) continue;
  return end;
}

// Unicode's noncharacters are valid UTF-8, but cairo and XML refuse them.
std::string drawable(const std::string& raw) {
  std::string text = utf8_line(raw);
  for (size_t end = text.size(); end > 0;) {
    const size_t begin = last_character(text, end);
    uint32_t code = text[begin] & (0x7f >> (end - begin));
    for (size_t i = begin + 1; i < end; ++i) code = code << 6 | (text[i] & 0x3f);
    if ((code & 0xfffe) == 0xfffe || (code >= 0xfdd0 && code <= 0xfdef))
      text.replace(begin, end - begin, "\ufffd");
    end = begin;
  }
  return text;
}

std::string xml_text(const std::string& raw) {
  std::string text;
  for (const char c : drawable(raw))
    text += c == '<' || c == '>' || c == '&' ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return text;
}

void set_colour(cairo_t* cairo, Colour colour) {
  cairo_set_source_rgb(cairo, colour.red, colour.green, colour.blue);
}

double advance(cairo_t* cairo, const std::string& text, const Font& font) {
  cairo_select_font_face(cairo, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL,
                         font.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
  cairo_set_font_size(cairo, font.size);
  cairo_text_extents_t extents{};
  cairo_text_extents(cairo, text.c_str(), &extents);
  return extents.x_advance;
}

void draw_mark(cairo_t* cairo, const Mark& mark, double radius) {
  const auto [x, y] = mark.place;
  set_colour(cairo, mark.colour);
  cairo_set_line_width(cairo, radius * 0.4);
  switch (mark.marker) {
    case Marker::none: return;
    case Marker::dot:
      cairo_arc(cairo, x, y, radius * 0.75, 0, 2 * std::numbers::pi);
      return cairo_fill(cairo);
    case Marker::square:
      cairo_rectangle(cairo, x - radius * 0.75, y - radius * 0.75, radius * 1.5, radius * 1.5);
      return cairo_fill(cairo);
    case Marker::cross:
      for (const double side : {-radius, radius}) {
        cairo_move_to(cairo, x - side, y - radius);
        cairo_line_to(cairo, x + side, y + radius);
      }
      return cairo_stroke(cairo);
    case Marker::triangle:
      cairo_move_to(cairo, x, y - radius * 1.3);
      cairo_line_to(cairo, x + radius * 1.15, y + radius * 0.7);
      cairo_line_to(cairo, x - radius * 1.15, y + radius * 0.7);
      cairo_close_path(cairo);
      return cairo_stroke(cairo);
  }
}

}  // namespace

struct Canvas::State {
  ImageFormat format;
  std::string bytes;  // an SVG surface writes here until it is destroyed
  Surface surface;
  Context context;
};

Canvas::Canvas(double width, double height, ImageFormat format) : state_(new State{format}) {
  const bool png = format == ImageFormat::png;
  state_->surface =
      png ? image(CAIRO_FORMAT_RGB24, width, height, png_scale)
          : Surface(cairo_svg_surface_create_for_stream(append, &state_->bytes, width, height));
  if (!png) cairo_svg_surface_set_document_unit(state_->surface.get(), CAIRO_SVG_UNIT_PT);
  state_->context.reset(cairo_create(state_->surface.get()));
  cairo_t* cairo = state_->context.get();
  if (png) cairo_scale(cairo, png_scale, png_scale);
  set_colour(cairo, {1, 1, 1});
  cairo_paint(cairo);
  // Without hinting, a text is as wide in either format.
  const Owned<cairo_font_options_t> options(cairo_font_options_create());
  cairo_font_options_set_hint_style(options.get(), CAIRO_HINT_STYLE_NONE);
  cairo_font_options_set_hint_metrics(options.get(), CAIRO_HINT_METRICS_OFF);
  cairo_font_options_set_antialias(options.get(), CAIRO_ANTIALIAS_GRAY);
  cairo_set_font_options(cairo, options.get());
}

Canvas::~Canvas() = default;

double Canvas::width_of(const std::string& text, const Font& font) {
  return advance(state_->context.get(), drawable(text), font);
}

std::vector<std::string> Canvas::wrap(const std::string& text, const Font& font, double width) {
  std::vector<std::string> lines;
  for (const std::string& word : base::split(text, ' ')) {
    if (word.empty()) continue;
    if (!lines.empty() && width_of(lines.back() + " " + word, font) <= width) {
      lines.back() += " " + word;
    } else {
      lines.push_back(word);
    }
  }
  return lines;
}

void Canvas::text(const std::string& text, Place place, const Font& font, Anchor anchor,
                  double room) {
  constexpr size_t longest = 1000;  // no line has room for more, and cutting takes quadratic time
  cairo_t* cairo = state_->context.get();
  std::string kept = drawable(text.substr(0, longest));
  std::string shown = kept;
  while (advance(cairo, shown, font) > room && !kept.empty()) {
    kept.resize(last_character(kept, kept.size()));
    shown = kept + "…";
  }
  const double width = advance(cairo, shown, font);
  cairo_save(cairo);
  cairo_translate(cairo, place.x, place.y);
  if (anchor == Anchor::upright) cairo_rotate(cairo, -std::numbers::pi / 2);
  cairo_move_to(cairo,
                anchor == Anchor::left    ? 0
                : anchor == Anchor::right ? -width
                                          : -width / 2,
                0);
  set_colour(cairo, font.colour);
  cairo_show_text(cairo, shown.c_str());
  cairo_new_path(cairo);
  cairo_restore(cairo);
}

void Canvas::line(std::span<const Place> places, Colour colour, double width, bool dashed) {
  cairo_t* cairo = state_->context.get();
  const double dash = 3;
  cairo_save(cairo);
  for (const Place& place : places) cairo_line_to(cairo, place.x, place.y);
  set_colour(cairo, colour);
  cairo_set_line_width(cairo, width);
  cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
  cairo_set_dash(cairo, &dash, dashed ? 1 : 0, 0);
  cairo_stroke(cairo);
  cairo_restore(cairo);
}

void Canvas::frame(const Box& box, Colour colour) {
  cairo_t* cairo = state_->context.get();
  cairo_rectangle(cairo, box.x, box.y, box.width, box.height);
  set_colour(cairo, colour);
  cairo_set_line_width(cairo, 0.5);
  cairo_stroke(cairo);
}

void Canvas::shades(const Box& box) {
  constexpr int steps = 16;
  cairo_t* cairo = state_->context.get();
  const Owned<cairo_pattern_t> gradient(cairo_pattern_create_linear(box.x, 0, box.right(), 0));
  for (int i = 0; i <= steps; ++i) {
    const double shade = static_cast<double>(i) / steps;
    const Colour colour = shade_colour(shade);
    cairo_pattern_add_color_stop_rgb(gradient.get(), shade, colour.red, colour.green, colour.blue);
  }
  cairo_set_source(cairo, gradient.get());
  cairo_rectangle(cairo, box.x, box.y, box.width, box.height);
  cairo_fill(cairo);
}

void Canvas::marks(std::span<const Mark> marks, double radius, const Box& box) {
  cairo_t* cairo = state_->context.get();
  if (state_->format == ImageFormat::png || marks.size() <= most_svg_marks) {
    for (const Mark& mark : marks) draw_mark(cairo, mark, radius);
    return;
  }
  // As a path, each would take some 400 bytes.
  const Surface layer = image(CAIRO_FORMAT_ARGB32, box.width, box.height, svg_image_scale);
  const Context on_layer(cairo_create(layer.get()));
  cairo_scale(on_layer.get(), svg_image_scale, svg_image_scale);
  cairo_translate(on_layer.get(), -box.x, -box.y);
  for (const Mark& mark : marks) draw_mark(on_layer.get(), mark, radius);
  cairo_save(cairo);
  cairo_translate(cairo, box.x, box.y);
  cairo_scale(cairo, 1 / svg_image_scale, 1 / svg_image_scale);
  cairo_set_source_surface(cairo, layer.get(), 0, 0);
  cairo_paint(cairo);
  cairo_restore(cairo);
}

std::string Canvas::finish(const std::string& title, const std::string& description) {
  check(cairo_status(state_->context.get()));
  cairo_surface_t* surface = state_->surface.get();
  std::string& bytes = state_->bytes;
  if (state_->format == ImageFormat::png) {
    check(cairo_surface_write_to_png_stream(surface, append, &bytes));
    return bytes;
  }
  cairo_surface_finish(surface);
  check(cairo_surface_status(surface));
  return bytes.insert(
      bytes.find('>', bytes.find("<svg")) + 1,
      fmt::format("\n<title>{}</title>\n<desc>{}</desc>", xml_text(title), xml_text(description)));
}

}  // namespace chart
}  // namespace perfcast::report
