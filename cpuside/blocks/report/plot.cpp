#include <fmt/format.h>

#include "cpuside/blocks/report/words.h"

namespace perfcast::blocks {

using namespace report;

std::string plot_of(const Result& result, ImageFormat format) {
  const Profile& profile = result.profile;
  chart::Series curve{
      .marker = profile.blocks.size() > 50 ? chart::Marker::none : chart::Marker::dot,
      .line = chart::Line::solid,
      .colour = chart::category_colour(0)};
  std::vector<chart::Series> marks;
  double sum = 0;
  for (const Block& block : profile.blocks) {
    const double before = sum;
    sum += 100 * block.weight;
    const size_t count = curve.points.size() + 1;
    curve.points.push_back({static_cast<double>(count), sum});
    if ((before < 50 && sum >= 50) || (before < 90 && sum >= 90)) {
      marks.push_back({.name = fmt::format("{:.0f}% in {}", sum, counted(count, "block")),
                       .marker = marks.empty() ? chart::Marker::square : chart::Marker::triangle,
                       .colour = chart::category_colour(1),
                       .points = {curve.points.back()}});
    }
  }
  chart::Panel panel{.y = {.label = "cumulative weight (%)", .includes = {0, 100}},
                     .series = {curve},
                     .if_empty = "no sample fell into a block"};
  panel.series.insert(panel.series.end(), marks.begin(), marks.end());
  const chart::Column column{.x = {.label = "blocks, the heaviest first",
                                   .scale = chart::Scale::log10,
                                   .includes = {1, 10}},
                             .panels = {panel}};
  return chart::render(
      {.title = "How many blocks hold the weight",
       .subtitle = fmt::format("samples: {}; blocks: {}; not attributed: {}",
                               count_text(profile.samples), count_text(profile.blocks.size()),
                               weight_words(all_unattributed(profile).weight)),
       .columns = {column},
       .footnote = "Weights are shares of the sampled time or events, not execution counts."},
      format);
}

}  // namespace perfcast::blocks
