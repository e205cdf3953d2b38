// The forms of `mpi fit`.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/messages.h"
#include "base/text.h"
#include "mpi/fit/fit.h"
#include "mpi/report/report.h"
#include "report/page.h"
#include "report/table.h"

namespace perfcast::mpi {

using namespace report;

namespace {

using base::format_seconds;

constexpr size_t drawn_sites = 4;

std::string formula_text(const Formula& formula) {
  const auto raised = [](const char* base, double exponent) {
    return exponent == 0   ? ""
           : exponent == 1 ? fmt::format(" * {}", base)
                           : fmt::format(" * {}^{:.3g}", base, exponent);
  };
  const std::string term =
      fmt::format("{:.4g}{}{}{}", formula.factor, formula.times_bytes ? " * B" : "",
                  raised("P", formula.power), raised("log2(P)", formula.logs));
  return formula.factor == 0     ? fmt::format("{:.4g}", formula.constant)
         : formula.constant == 0 ? term
                                 : fmt::format("{:.4g} + {}", formula.constant, term);
}

std::string formula_text(const SiteFit& site) {
  return formula_text(site.formula) +
         (site.formula.times_bytes ? ", with B = " + formula_text(site.bytes) : "");
}

std::string estimate_text(const Estimate& estimate) {
  std::string text = fmt::format("at {}: {}", estimate.ranks, format_seconds(estimate.seconds));
  if (estimate.low)
    text +=
        fmt::format(" ({} to {})", format_seconds(*estimate.low), format_seconds(*estimate.high));
  if (estimate.measured > 0) {
    text += fmt::format("; measured {}, so {:+.1f}%", format_seconds(*estimate.measured),
                        100 * (estimate.seconds / *estimate.measured - 1));
  }
  return text;
}

std::string warning_of(const SiteFit& site) {
  if (site.warning == SiteFit::Warning::none) return "";
  if (site.warning == SiteFit::Warning::large_error)
    return fmt::format("its formula is {:.0f}% off for the larger runs", 100 * *site.error);
  return fmt::format("formulas that fit as well disagree widely at {} ranks",
                     site.estimates.back().ranks);
}

std::vector<std::string> warnings_of(const FitResult& fit) {
  std::vector<std::string> warnings;
  if (!fit.incomplete_sites.empty())
    warnings.push_back(fmt::format(
        "Sites missing at some numbers of ranks, and fitted to their other rows alone: {}.",
        site_list(fit.incomplete_sites)));
  if (!fit.cross_validated)
    warnings.push_back(
        fmt::format("With runs at only {} numbers of ranks, nothing could be cross-validated, and "
                    "there are no intervals.",
                    fit.training_points));
  if (fit.extrapolates_far)
    warnings.push_back(
        fmt::format("{} ranks is over four times the largest run, {}. A fitted formula cannot "
                    "foresee new bottlenecks at that size; try `perfcast mpi predict`.",
                    fit.total.back().ranks, fit.total_points[fit.training_points - 1].ranks));
  return warnings;
}

using Curve = std::vector<std::pair<double, double>>;

// The sum of these sites' formulas, from the smallest run to the last point or estimate.
Curve curve_of(const FitResult& fit, std::span<const SiteFit> sites) {
  const double first = fit.total_points.front().ranks;
  const double last = std::max(fit.total_points.back().ranks, fit.total.back().ranks);
  Curve curve;
  for (int i = 0; i <= 40; ++i) {
    auto& [ranks, seconds] = curve.emplace_back(first * std::pow(last / first, i / 40.0), 0);
    for (const SiteFit& site : sites) seconds += site.at(ranks);
  }
  return curve;
}

Json document(const FitResult& fit) {
  const auto maybe = [](const std::optional<double>& value) {
    return value ? Json(*value) : Json();
  };
  const auto series = [&](const std::vector<Point>& points,
                          const std::vector<Estimate>& estimates) {
    Json json;
    for (const Point& point : points)
      json["points"].push_back({{"ranks", point.ranks}, {"seconds", point.seconds}});
    for (const Estimate& one : estimates) {
      json["estimates"].push_back({{"ranks", one.ranks},
                                   {"seconds", one.seconds},
                                   {"low", maybe(one.low)},
                                   {"high", maybe(one.high)},
                                   {"measured", maybe(one.measured)}});
    }
    return json;
  };
  Json json{{"schema", schema},
            {"family", fit.family == Family::extended ? "extended" : "profpred"},
            {"warnings", warnings_of(fit)},
            {"total", series(fit.total_points, fit.total)}};
  for (const SiteFit& site : fit.sites) {
    json["sites"].push_back({{"site", site.site},
                             {"formula", formula_text(site)},
                             {"constant", site.formula.constant},
                             {"factor", site.formula.factor},
                             {"power", site.formula.power},
                             {"logs", site.formula.logs},
                             {"times_bytes", site.formula.times_bytes},
                             {"error", maybe(site.error)},
                             {"warning", warning_of(site)}});
    json["sites"].back().update(series(site.points, site.estimates));
  }
  return json;
}

}  // namespace

std::string fit_text(const FitResult& fit, Style style) {
  std::string text =
      style.strong("One rank's time in MPI, over all sites, with its 90% interval") + "\n";
  for (const Estimate& estimate : fit.total) text += paragraph(estimate_text(estimate), 2);
  for (const std::string& warning : warnings_of(fit)) text += paragraph("Warning: " + warning, 2);
  text += "\n" + paragraph(
                     "Each site's seconds, for P ranks and B bytes. The error is measured by "
                     "predicting each run from the smaller ones.",
                     0, 0);
  for (const SiteFit& site : fit.sites) {
    text += "  " + style.strong(site.site) + "\n" +
            paragraph(formula_text(site) +
                          (site.error ? fmt::format("   (error {:.0f}%)", 100 * *site.error) : ""),
                      4) +
            paragraph(estimate_text(site.estimates.back()), 4);
    if (site.warning != SiteFit::Warning::none)
      text += "    " + style.warning("extrapolates badly: " + warning_of(site)) + "\n";
  }
  return text;
}

std::string fit_json(const FitResult& fit) { return base::to_text(document(fit), 1) + "\n"; }

std::string fit_html(const FitResult& fit) {
  Json json = document(fit);
  json["total"]["curve"] = curve_of(fit, fit.sites);
  return page("MPI scaling formulas", {{"fit", json}, {"notes", base::said()}}, page_script());
}

std::string fit_plot(const FitResult& fit, ImageFormat format) {
  chart::Panel panel{.y = {.label = "seconds", .includes = {0}}};
  const auto add = [&](const std::string& name, const std::vector<Point>& points,
                       std::span<const SiteFit> sites) {
    const chart::Colour colour = chart::category_colour(panel.series.size() / 2);
    chart::Series line{name, chart::Marker::none, chart::Line::solid, colour};
    chart::Series dots{.colour = colour};
    for (const auto& [ranks, seconds] : curve_of(fit, sites))
      line.points.push_back({ranks, seconds});
    for (const Point& point : points)
      dots.points.push_back({static_cast<double>(point.ranks), point.seconds});
    panel.series.insert(panel.series.end(), {line, dots});
  };
  add("all sites", fit.total_points, fit.sites);
  for (const SiteFit& site : std::views::take(fit.sites, drawn_sites))
    add(site.site, site.points, {&site, 1});
  return chart::render(
      {.title = "Time in MPI, measured and fitted",
       .subtitle = "All sites together, and the costliest",
       .columns = {{.x = {"ranks", chart::Scale::log2}, .panels = {panel}}},
       .footnote = "Dots are measured, also those that were held out; lines are the formulas."},
      format);
}

std::string network_text(const NetworkFit& network) {
  return paragraph(fmt::format("The latency is {:.3g} us, and the bandwidth {:.3g} GB/s.{}",
                               network.link.latency_us, network.link.gb_per_second,
                               network.is_from_osu
                                   ? ""
                                   : " Time that ranks spent waiting for each other counts as the "
                                     "network's, so only a ping-pong gives its true figures."),
                   0, 0);
}

std::string cluster_file(const NetworkFit& network) {
  return fmt::format(
      "kind = \"cluster\"\nsources = \"{}\"\n\n[network]\nlatency_us = {:.4g}\ngb_per_second = "
      "{:.4g}\n{}",
      network.is_from_osu ? "the OSU Micro-Benchmarks"
                          : "a fit to measured times of point-to-point calls",
      network.link.latency_us, network.link.gb_per_second,
      network.overhead_us ? fmt::format("overhead_us = {:.3g}\n", *network.overhead_us) : "");
}

}  // namespace perfcast::mpi
