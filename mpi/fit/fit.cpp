#include "mpi/fit/fit.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "mpi/fit/evidence.h"

namespace perfcast::mpi {
namespace {

constexpr size_t min_training_points = 3;
constexpr double bad_error = 0.25;
constexpr double far_factor = 4;
constexpr size_t draws = 2000;
constexpr double tail = 0.05;  // on each side of an interval

using Draws = std::vector<double>;

// Weighted least squares, from running sums.
class LeastSquares {
 public:
  void add(double x, double y, double weight = 1) {
    w_ += weight;
    x_ += weight * x;
    y_ += weight * y;
    xx_ += weight * x * x;
    xy_ += weight * x * y;
  }

  // y = first + second * x, with neither negative.
  std::pair<double, double> solve(bool has_constant) const {
    if (has_constant && w_ > 0) {
      const double spread = w_ * xx_ - x_ * x_;
      const double slope = spread > 1e-12 * w_ * xx_ ? (w_ * xy_ - x_ * y_) / spread : 0;
      if (slope <= 0) return {y_ / w_, 0};
      if (y_ >= slope * x_) return {(y_ - slope * x_) / w_, slope};
    }
    return {0, xx_ > 0 ? xy_ / xx_ : 0};
  }

 private:
  double w_ = 0, x_ = 0, y_ = 0, xx_ = 0, xy_ = 0;
};

double trimmed_mean(std::vector<double> values) {
  std::ranges::sort(values);
  const size_t cut = values.size() >= 5 ? 1 : 0;
  return std::accumulate(values.begin() + cut, values.end() - cut, 0.0) / (values.size() - 2 * cut);
}

// PROFPRED takes the curve with the least squares.
Formula closest(const std::vector<Shape>& shapes, std::span<const Point> points) {
  std::multimap<double, Formula> by_residual;
  for (Formula formula : std::views::transform(shapes, &Shape::formula)) {
    LeastSquares line;
    for (const Point& point : points)
      line.add(formula.term(point.ranks, point.bytes), point.seconds);
    formula.factor = line.solve(false).second;
    double sum = 0;
    for (const Point& point : points)
      sum += std::pow(formula.at(point.ranks, point.bytes) - point.seconds, 2);
    by_residual.emplace(sum, formula);
  }
  return by_residual.begin()->second;
}

std::vector<Shape> shapes_of(Family family, bool with_bytes) {
  std::vector<Shape> shapes;
  if (family == Family::profpred) {
    for (int halves = -6; halves <= 0; ++halves) {
      for (int quarters = 0; quarters <= 8; ++quarters)
        shapes.push_back({{.power = halves / 2.0, .logs = quarters / 4.0}});
    }
    return shapes;
  }
  for (const double power : {0.0, -1.0, -0.75, -2 / 3.0, -0.5, -1 / 3.0, -0.25, 0.25, 1 / 3.0, 0.5,
                             2 / 3.0, 0.75, 1.0, -1.5, -2.0, 1.5, 2.0}) {
    for (const double logs : {0, 1, 2}) {
      for (int variant = 0; variant < (with_bytes ? 4 : 2); ++variant)
        shapes.push_back(
            {{.power = power, .logs = logs, .times_bytes = variant >= 2}, variant % 2 == 1});
    }
  }
  return shapes;
}

// The job is to extrapolate, so each point is predicted from the smaller ones alone.
std::optional<double> validation_error(const Shape& shape, std::span<const Point> points) {
  if (points.size() <= min_training_points) return std::nullopt;
  double errors = 0;
  double sizes = 0;
  LeastSquares line;
  for (size_t known = 0; known < points.size(); ++known) {
    const double term = shape.formula.term(points[known].ranks, points[known].bytes);
    const double seconds = points[known].seconds;
    if (known >= min_training_points) {
      const auto [constant, factor] = line.solve(shape.has_constant);
      errors += std::pow(constant + factor * term - seconds, 2);
      sizes += seconds * seconds;
    }
    line.add(term, seconds);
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

size_t training_points(const std::vector<Point>& all, const FitRequest& request) {
  return std::ranges::count_if(
      all, [&](const Point& one) { return one.ranks <= request.up_to.value_or(UINT32_MAX); });
}

void set_interval(Estimate& estimate, Draws values) {
  std::ranges::sort(values);
  const size_t outside = tail * draws;
  estimate.low = std::min(estimate.seconds, values[outside]);
  estimate.high = std::max(estimate.seconds, values[draws - 1 - outside]);
}

// Adds the site's possible times at each target to `totals`.
SiteFit fit_site(const std::string& name, const std::vector<Point>& all, const FitRequest& request,
                 std::vector<Draws>& totals, std::mt19937_64& random) {
  const size_t training = training_points(all, request);
  const std::span points(all.data(), training);
  SiteFit site{.site = name, .points = all, .bytes = bytes_formula(points)};
  const bool with_bytes =
      std::ranges::any_of(points, [&](const Point& one) { return one.bytes != points[0].bytes; });
  const std::vector<Shape> shapes = shapes_of(request.family, with_bytes);
  const std::vector<Candidate> candidates = weigh(shapes, points);
  const Shape chosen =
      request.family == Family::extended ? candidates[0].shape : Shape{closest(shapes, points)};
  site.formula = chosen.formula;
  site.error = validation_error(chosen, points);
  const auto weights = std::views::transform(candidates, &Candidate::weight);
  std::discrete_distribution<size_t> choice(weights.begin(), weights.end());
  for (const uint32_t ranks : request.targets) {
    Estimate& estimate = site.estimates.emplace_back(ranks, site.at(ranks));
    const auto held_out =
        std::ranges::lower_bound(all.begin() + training, all.end(), ranks, {}, &Point::ranks);
    if (held_out != all.end() && held_out->ranks == ranks) estimate.measured = held_out->seconds;
    if (!site.error) continue;
    Draws values(draws);
    for (double& value : values)
      value = candidates[choice(random)].draw(ranks, site.bytes.at(ranks, 0), random);
    Draws& total = totals[site.estimates.size() - 1];
    std::ranges::transform(total, values, total.begin(), std::plus());
    set_interval(estimate, std::move(values));
  }
  const Estimate& last = site.estimates.back();
  if (site.error > bad_error) {
    site.warning = SiteFit::Warning::large_error;
  } else if (last.high > 2 * last.seconds || last.low < last.seconds / 2) {
    site.warning = SiteFit::Warning::wide_interval;
  }
  return site;
}

std::map<std::string, std::vector<Point>> points_of(const std::vector<Timing>& timings) {
  std::map<std::string, std::map<uint32_t, std::vector<const Timing*>>> grouped;
  for (const Timing& timing : timings) grouped[timing.site][timing.ranks].push_back(&timing);
  std::map<std::string, std::vector<Point>> sites;
  for (const auto& [site, by_ranks] : grouped) {
    for (const auto& [ranks, runs] : by_ranks) {
      std::vector<double> seconds;
      double bytes = 0;
      for (const Timing* one : runs) {
        seconds.push_back(one->seconds);
        bytes += one->bytes.value_or(0) / runs.size();
      }
      sites[site].push_back({ranks, trimmed_mean(seconds), bytes});
    }
  }
  return sites;
}

// Where a table lacks a site's row, its time is unknown, and so is the total.
std::vector<Point> total_points_of(const std::map<std::string, std::vector<Point>>& sites,
                                   std::vector<std::string>& incomplete) {
  std::map<uint32_t, std::pair<size_t, double>> sums;  // how many sites, and their seconds
  for (const auto& [site, points] : sites) {
    for (const Point& point : points) {
      ++sums[point.ranks].first;
      sums[point.ranks].second += point.seconds;
    }
  }
  std::vector<Point> totals;
  for (const auto& [ranks, sum] : sums) {
    if (sum.first == sites.size()) totals.push_back({ranks, sum.second});
  }
  for (const auto& [site, points] : sites) {
    if (points.size() < sums.size()) incomplete.push_back(site);
  }
  base::require(incomplete.empty() || totals.size() >= 2,
                "a fit needs two numbers of ranks at which every site has a row; sites with rows "
                "missing: {}. Check their spelling, or add rows of 0 seconds where a run did not "
                "reach them",
                site_list(incomplete));
  return totals;
}

// The total has an interval or a measured time only if every site has one.
void add_total(FitResult& result, const FitRequest& request, const std::vector<Draws>& totals) {
  for (size_t i = 0; i < request.targets.size(); ++i) {
    Estimate& total = result.total.emplace_back(request.targets[i], 0, 0, 0, 0);
    for (const SiteFit& site : result.sites) {
      total.seconds += site.estimates[i].seconds;
      for (const auto part : {&Estimate::low, &Estimate::high, &Estimate::measured}) {
        const std::optional<double>& value = site.estimates[i].*part;
        total.*part = value && total.*part ? std::optional(*(total.*part) + *value) : std::nullopt;
      }
    }
    if (total.low) set_interval(total, totals[i]);
  }
}

}  // namespace

double Formula::term(double ranks, double bytes) const {
  return std::pow(ranks, power) * std::pow(std::log2(ranks), logs) * (times_bytes ? bytes : 1);
}

std::string site_list(const std::vector<std::string>& sites) {
  const size_t named = std::min<size_t>(sites.size(), 3);
  return fmt::format("{} ({}{})", sites.size(), fmt::join(std::span(sites).first(named), ", "),
                     named < sites.size() ? " and others" : "");
}

FitResult fit_timings(const std::vector<Timing>& timings, FitRequest request) {
  FitResult result{request.family};
  const auto sites = points_of(timings);
  base::require(!sites.empty(), "the runs made no MPI call that could be fitted");
  result.total_points = total_points_of(sites, result.incomplete_sites);
  const std::vector<Point>& all = result.total_points;
  const size_t training = training_points(all, request);
  base::require(training >= 2, "a fit needs runs at two or more numbers of ranks, and has {}",
                training);
  const uint32_t largest = all[training - 1].ranks;
  if (request.targets.empty()) {
    for (size_t i = training; i < all.size(); ++i) request.targets.push_back(all[i].ranks);
  }
  if (request.targets.empty()) request.targets.push_back(2 * largest);
  std::ranges::sort(request.targets);
  std::vector<Draws> totals(request.targets.size(), Draws(draws));
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): a fit must repeat
  for (const auto& [name, points] : sites)
    result.sites.push_back(fit_site(name, points, request, totals, random));
  std::ranges::sort(result.sites, {}, [](const SiteFit& site) {
    return std::pair(-site.estimates.back().seconds, site.site);
  });
  add_total(result, request, totals);
  result.training_points = training;
  result.cross_validated = training > min_training_points;
  result.extrapolates_far = request.targets.back() > far_factor * largest;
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
  LeastSquares line;
  for (const auto& [name, sum] : groups) {
    const double seconds = sum.seconds / *sum.calls;
    if (*sum.calls > 0 && seconds > 0)
      line.add(*sum.bytes / *sum.calls, seconds, 1 / (seconds * seconds));
  }
  const auto [latency, per_byte] = line.solve(true);
  base::require(
      latency > 0 && per_byte > 0,
      "these timings cannot separate latency from bandwidth; record examples/mpi/ping_pong.c with "
      "small and with large messages, or give the table a column of bytes");
  return {latency * 1e6, 1e-9 / per_byte};
}

}  // namespace perfcast::mpi
