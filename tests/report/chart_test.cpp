#include "report/chart/chart.h"

#include <gmock/gmock.h>

#include <cmath>

#include "report/chart/ruler.h"

namespace perfcast::report::chart {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> labels(const Axis& axis, int most) {
  std::vector<std::string> texts;
  for (const Tick& tick : Ruler(axis).ticks(most)) texts.push_back(tick.label);
  return texts;
}

TEST(Chart, LinearTicksAreRound) {
  EXPECT_THAT(labels({.includes = {0, 262143}}, 5), ElementsAre("0", "100k", "200k"));
  EXPECT_THAT(labels({.includes = {-0.1, 0.3}}, 5), ElementsAre("−0.1", "0", "0.1", "0.2", "0.3"));
  EXPECT_THAT(labels({.includes = {131072, 131327}}, 4),
              ElementsAre("131,100", "131,200", "131,300"));
  EXPECT_THAT(labels({.whole = true, .includes = {0, 1}}, 10), ElementsAre("0", "1"));
  EXPECT_THAT(labels({.whole = true, .includes = {7}}, 10), ElementsAre("7"));
}

TEST(Chart, LogTicksThinOutWithTheRange) {
  EXPECT_THAT(labels({.scale = Scale::log10, .includes = {0.5, 20}}, 8),
              ElementsAre("0.5", "1", "2", "5", "10", "20"));
  EXPECT_THAT(labels({.scale = Scale::log10, .includes = {0.01, 1e6}}, 5),
              ElementsAre("0.01", "1", "100", "10k", "1M"));
  EXPECT_THAT(labels({.scale = Scale::log2, .includes = {1, 4096}}, 5),
              ElementsAre("1", "8", "64", "512", "4,096"));
  const Ruler ruler({.scale = Scale::log10, .includes = {1, 100, 0, -5, NAN, INFINITY}});
  EXPECT_DOUBLE_EQ(ruler.share(10), 0.5);
}

TEST(Chart, LinesAndLabelsOnLogAxesTakeAnyText) {
  const std::string odd = "</title>&\xff\xef\xbf\xbf\x01";
  const Panel panel{
      .y = {"flops per cycle", Scale::log2},
      .series = {{"roof",
                  Marker::none,
                  Line::solid,
                  category_colour(0),
                  {{0.05, 0.5}, {1.6, 16}, {64, 16}}},
                 {"scalar", Marker::none, Line::dashed, category_colour(1), {{0.2, 2}, {64, 2}}},
                 {odd,
                  Marker::square,
                  Line::none,
                  category_colour(2),
                  {{0.25, 1, {}, "daxpy"}, {0.26, 1, {}, odd}, {64, 12, {}, "dgemm"}, {0, NAN}}}}};
  const Chart chart{.title = odd,
                    .columns = {{.x = {"flops per byte", Scale::log10}, .panels = {panel}}}};
  EXPECT_THAT(render(chart, ImageFormat::svg),
              HasSubstr("<title>&#60;/title&#62;&#38;\ufffd\ufffd?</title>"));
  EXPECT_TRUE(render(chart, ImageFormat::png).starts_with("\x89PNG"));
}

}  // namespace
}  // namespace perfcast::report::chart
