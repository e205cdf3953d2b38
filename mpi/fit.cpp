#include "mpi/fit.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace perfcast::mpi {
namespace {

constexpr size_t least_training = 3;
constexpr double bad_error = 0.25;
constexpr double far_factor = 4;
// A formula whose error is within this factor of the best one's is as plausible.
constexpr double plausible = 1.25;

struct Sample {
  double x;
  double y;
  double weight;
};

// y = first + second * x by weighted least squares, with neither negative.
std::pair<double, double> line_through(const std::vector<Sample>& samples, bool has_constant) {
  double w = 0, x = 0, y = 0, xx = 0, xy = 0;
  for (const Sample& one : samples) {
    w += one.weight;
    x += one.weight * one.x;
    y += one.weight * one.y;
    xx += one.weight * one.x * one.x;
    xy += one.weight * one.x * one.y;
  }
  if (has_constant) {
    const double spread = w * xx - x * x;
    const double slope = spread > 1e-12 * w * xx ? (w * xy - x * y) / spread : 0;
    if (slope <= 0) return {y / w, 0};
    if (y >= slope * x) return {(y - slope * x) / w, slope};
  }
  return {0, xx > 0 ? xy / xx : 0};
}

double trimmed_mean(std::vector<double> values) {
  std::ranges::sort(values);
  const size_t cut = values.size() >= 5 ? 1 : 0;
  return std::accumulate(values.begin() + cut, values.end() - cut, 0.0) / (values.size() - 2 * cut);
}

struct Shape {
  Formula formula;
  bool has_constant = false;

  int complexity() const {
    const auto cost = [](double exponent) {
      return exponent == 0 ? 0 : exponent == std::floor(exponent) ? 1 : 2;
    };
    return (has_constant ? 1 : 0) + cost(formula.power) + cost(formula.logs) +
           (formula.bytes ? 1 : 0);
  }

  Formula fitted(std::span<const Point> points) const {
    std::vector<Sample> samples;
    for (const Point& point : points)
      samples.push_back({formula.term(point.ranks, point.bytes), point.seconds, 1});
    Formula result = formula;
    std::tie(result.constant, result.factor) = line_through(samples, has_constant);
    return result;
  }
};

std::vector<Shape> shapes_of(Family family, bool with_bytes) {
  std::vector<Shape> shapes;
  if (family == Family::profpred) {
    for (int halves = -6; halves <= 0; ++halves) {
      for (int quarters = 0; quarters <= 8; ++quarters)
        shapes.push_back({{.power = halves / 2.0, .logs = quarters / 4.0}});
    }
    return shapes;
  }
  for (const double power : {0.0, -1.0, -2 / 3.0, -0.5, -1 / 3.0, -0.25, 0.25, 1 / 3.0, 0.5,
                             2 / 3.0, 1.0, -1.5, -2.0, 1.5, 2.0}) {
    for (const double logs : {0, 1, 2}) {
      for (int variant = 0; variant < (with_bytes ? 4 : 2); ++variant)
        shapes.push_back({{.power = power, .logs = logs, .bytes = variant >= 2}, variant % 2 == 1});
    }
  }
  return shapes;
}

double squared_residual(const Formula& formula, std::span<const Point> points) {
  double sum = 0;
  for (const Point& point : points)
    sum += std::pow(formula.at(point.ranks, point.bytes) - point.seconds, 2);
  return sum;
}

// The job is to extrapolate, so each point is predicted from the smaller ones alone.
std::optional<double> validated(const Shape& shape, std::span<const Point> points) {
  if (points.size() <= least_training) return std::nullopt;
  double errors = 0;
  double sizes = 0;
  for (size_t known = least_training; known < points.size(); ++known) {
    errors += squared_residual(shape.fitted(points.first(known)), points.subspan(known, 1));
    sizes += points[known].seconds * points[known].seconds;
  }
  return sizes > 0 ? std::sqrt(errors / sizes) : 0;
}

// A power law through the smallest and the largest run.
Formula bytes_formula(std::span<const Point> points) {
  const Point& first = points.front();
  const Point& last = points.back();
  if (first.bytes <= 0 || last.bytes <= 0) return {.constant = last.bytes};
  const double power =
      std::log(last.bytes / first.bytes) / std::log(static_cast<double>(last.ranks) / first.ranks);
  return {.factor = last.bytes / std::pow(last.ranks, power), .power = power};
}

SiteFit fit_site(const std::string& name, const std::vector<Point>& all, size_t training,
                 const FitOptions& options) {
  const std::span points(all.data(), training);
  SiteFit site{.site = name, .points = all, .bytes = bytes_formula(points)};
  const bool with_bytes =
      std::ranges::any_of(points, [&](const Point& one) { return one.bytes != points[0].bytes; });
  const std::vector<Shape> shapes = shapes_of(options.family, with_bytes);
  std::vector<double> scores;
  for (const Shape& shape : shapes) {
    const auto error = options.family == Family::extended ? validated(shape, points) : std::nullopt;
    scores.push_back(error.value_or(std::sqrt(squared_residual(shape.fitted(points), points))));
  }
  const double lowest = std::ranges::min(scores);
  std::vector<size_t> rivals;
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (scores[i] <= (options.family == Family::extended ? plausible * lowest + 1e-9 : lowest))
      rivals.push_back(i);
  }
  const Shape& chosen = shapes[std::ranges::min(
      rivals, {}, [&](size_t i) { return std::pair(shapes[i].complexity(), scores[i]); })];
  site.formula = chosen.fitted(points);
  site.error = validated(chosen, points);
  for (const uint32_t ranks : options.targets) {
    Estimate& estimate = site.estimates.emplace_back(ranks, site.at(ranks));
    const auto held_out =
        std::ranges::find(all.begin() + training, all.end(), ranks, &Point::ranks);
    if (held_out != all.end()) estimate.measured = held_out->seconds;
    if (!site.error) continue;
    std::vector<double> values;
    for (const size_t i : rivals)
      values.push_back(shapes[i].fitted(points).at(ranks, site.bytes.at(ranks, 0)));
    estimate.low = std::max(0.0, std::ranges::min(values) * (1 - 2 * *site.error));
    estimate.high = std::ranges::max(values) * (1 + 2 * *site.error);
  }
  const Estimate& last = site.estimates.back();
  if (site.error > bad_error) {
    site.warning = fmt::format("it misses its own larger runs by {:.0f}%", 100 * *site.error);
  } else if (last.high > 2 * last.seconds || last.low < last.seconds / 2) {
    site.warning = fmt::format("formulas that fit as well disagree widely at {} ranks", last.ranks);
  }
  return site;
}

// A site that a run did not reach took no time in it.
std::map<std::string, std::vector<Point>> points_of(const std::vector<Timing>& timings,
                                                    std::vector<std::string>& warnings) {
  std::map<uint32_t, std::set<std::string>> runs;
  std::map<std::string, std::map<uint32_t, std::vector<const Timing*>>> grouped;
  for (const Timing& timing : timings) {
    runs[timing.ranks].insert(timing.run);
    grouped[timing.site][timing.ranks].push_back(&timing);
  }
  std::map<std::string, std::vector<Point>> sites;
  std::vector<std::string> partial;
  for (auto& [site, by_ranks] : grouped) {
    if (by_ranks.size() < runs.size()) partial.push_back(site);
    for (const auto& [ranks, names] : runs) {
      std::vector<double> seconds;
      double bytes = 0;
      for (const Timing* one : by_ranks[ranks]) {
        seconds.push_back(one->seconds);
        bytes += one->bytes.value_or(0) / by_ranks[ranks].size();
      }
      sites[site].push_back({ranks, seconds.empty() ? 0 : trimmed_mean(seconds), bytes});
    }
  }
  if (!partial.empty()) {
    const size_t named = std::min<size_t>(partial.size(), 3);
    warnings.push_back(
        fmt::format("Sites missing at some numbers of ranks, and taken as 0 s there: {} ({}{}).",
                    partial.size(), fmt::join(std::span(partial).first(named), ", "),
                    named < partial.size() ? " and others" : ""));
  }
  return sites;
}

void add_total(Fit& result, const FitOptions& options) {
  result.total_points = result.sites[0].points;
  for (size_t i = 0; i < result.total_points.size(); ++i) {
    for (const SiteFit& site : std::span(result.sites).subspan(1))
      result.total_points[i].seconds += site.points[i].seconds;
  }
  for (size_t i = 0; i < options.targets.size(); ++i) {
    Estimate& total = result.total.emplace_back(options.targets[i]);
    for (const SiteFit& site : result.sites) {
      total.seconds += site.estimates[i].seconds;
      for (const auto part : {&Estimate::low, &Estimate::high, &Estimate::measured}) {
        if (const auto& value = site.estimates[i].*part)
          total.*part = (total.*part).value_or(0) + *value;
      }
    }
  }
}

}  // namespace

double Formula::term(double ranks, double bytes_there) const {
  return std::pow(ranks, power) * std::pow(std::log2(ranks), logs) * (bytes ? bytes_there : 1);
}

Fit fit(const std::vector<Timing>& timings, const FitOptions& given) {
  Fit result{given.family};
  FitOptions options = given;
  const auto sites = points_of(timings, result.warnings);
  base::require(!sites.empty(), "the runs made no MPI call that could be fitted");
  const std::vector<Point>& all = sites.begin()->second;
  const size_t training = std::ranges::count_if(
      all, [&](const Point& one) { return one.ranks <= options.up_to.value_or(UINT32_MAX); });
  base::require(training >= 2, "a fit needs runs at two or more numbers of ranks, and has {}",
                training);
  const uint32_t largest = all[training - 1].ranks;
  for (size_t i = training; i < all.size() && given.targets.empty(); ++i)
    options.targets.push_back(all[i].ranks);
  if (options.targets.empty()) options.targets.push_back(2 * largest);
  std::ranges::sort(options.targets);
  for (const auto& [name, points] : sites)
    result.sites.push_back(fit_site(name, points, training, options));
  std::ranges::sort(result.sites, {}, [](const SiteFit& site) {
    return std::pair(-site.estimates.back().seconds, site.site);
  });
  add_total(result, options);
  if (training <= least_training)
    result.warnings.push_back(
        fmt::format("With runs at only {} numbers of ranks, nothing could be cross-validated, and "
                    "there are no intervals.",
                    training));
  if (options.targets.back() > far_factor * largest) {
    result.warnings.push_back(
        fmt::format("{} ranks is over four times the largest run, {}. A curve cannot know what "
                    "changes by then; try `perfcast mpi predict`.",
                    options.targets.back(), largest));
  }
  return result;
}

machines::Link fit_link(const std::vector<Timing>& timings) {
  // In a recording, the time of a message is spread over the calls that send, receive and wait.
  std::map<std::string, Timing> groups;
  for (const Timing& one : timings) {
    const std::string call = base::lower_case(one.site.substr(0, one.site.find(' ')));
    const bool moves =
        call.find("send") != std::string::npos || call.find("recv") != std::string::npos;
    const bool named = call.starts_with("mpi_");
    if (!one.bytes || (named && !moves && call.find("wait") == std::string::npos)) continue;
    Timing& sum = groups[fmt::format("{} {} {}", one.run, one.ranks, named ? "" : one.site)];
    sum.seconds += one.seconds;
    sum.bytes = sum.bytes.value_or(0) + *one.bytes;
    sum.calls = sum.calls.value_or(0) + (named && !moves ? 0 : one.calls.value_or(1));
  }
  std::vector<Sample> samples;
  for (const auto& [name, sum] : groups) {
    const double seconds = sum.seconds / *sum.calls;
    if (*sum.calls > 0 && seconds > 0)
      samples.push_back({*sum.bytes / *sum.calls, seconds, 1 / (seconds * seconds)});
  }
  const auto [latency, per_byte] =
      samples.empty() ? std::pair(0.0, 0.0) : line_through(samples, true);
  base::require(
      latency > 0 && per_byte > 0,
      "these timings do not tell latency from bandwidth; record examples/mpi/ping_pong.c with "
      "small and with large messages, or give the table a column of bytes");
  return {latency * 1e6, 1e-9 / per_byte};
}

}  // namespace perfcast::mpi
