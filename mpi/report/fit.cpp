// The forms of `mpi fit`.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "mpi/report/report.h"
#include "report/page.h"
#include "report/table.h"

namespace perfcast::report {
namespace {

using base::format_seconds;
using mpi::Fit;

constexpr size_t drawn_sites = 4;

std::string formula_text(const mpi::Formula& formula) {
  const auto raised = [](const char* base, double exponent) {
    return exponent == 0   ? ""
           : exponent == 1 ? fmt::format(" * {}", base)
                           : fmt::format(" * {}^{:.3g}", base, exponent);
  };
  const std::string term = fmt::format("{:.4g}{}{}{}", formula.factor, formula.bytes ? " * B" : "",
                                       raised("P", formula.power), raised("log2(P)", formula.logs));
  return formula.factor == 0     ? fmt::format("{:.4g}", formula.constant)
         : formula.constant == 0 ? term
                                 : fmt::format("{:.4g} + {}", formula.constant, term);
}

std::string formula_text(const mpi::SiteFit& site) {
  return formula_text(site.formula) +
         (site.formula.bytes ? ", with B = " + formula_text(site.bytes) : "");
}

std::string estimate_text(const mpi::Estimate& estimate) {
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

using Curve = std::vector<std::pair<double, double>>;

// Of these sites together, from the smallest run to the last point or estimate.
Curve curve_of(const Fit& fit, std::span<const mpi::SiteFit> sites) {
  const double first = fit.total_points.front().ranks;
  const double last = std::max(fit.total_points.back().ranks, fit.total.back().ranks);
  Curve curve;
  for (int i = 0; i <= 40; ++i) {
    auto& [ranks, seconds] = curve.emplace_back(first * std::pow(last / first, i / 40.0), 0);
    for (const mpi::SiteFit& site : sites) seconds += site.at(ranks);
  }
  return curve;
}

Json document(const Fit& fit) {
  const auto maybe = [](const std::optional<double>& value) {
    return value ? Json(*value) : Json();
  };
  const auto series = [&](const std::vector<mpi::Point>& points,
                          const std::vector<mpi::Estimate>& estimates) {
    Json json;
    for (const mpi::Point& point : points)
      json["points"].push_back({{"ranks", point.ranks}, {"seconds", point.seconds}});
    for (const mpi::Estimate& one : estimates) {
      json["estimates"].push_back({{"ranks", one.ranks},
                                   {"seconds", one.seconds},
                                   {"low", maybe(one.low)},
                                   {"high", maybe(one.high)},
                                   {"measured", maybe(one.measured)}});
    }
    return json;
  };
  Json json{{"schema", schema},
            {"family", fit.family == mpi::Family::extended ? "extended" : "profpred"},
            {"warnings", fit.warnings},
            {"total", series(fit.total_points, fit.total)}};
  for (const mpi::SiteFit& site : fit.sites) {
    json["sites"].push_back({{"site", site.site},
                             {"formula", formula_text(site)},
                             {"constant", site.formula.constant},
                             {"factor", site.formula.factor},
                             {"power", site.formula.power},
                             {"logs", site.formula.logs},
                             {"times_bytes", site.formula.bytes},
                             {"error", maybe(site.error)},
                             {"warning", site.warning}});
    json["sites"].back().update(series(site.points, site.estimates));
  }
  return json;
}

}  // namespace

std::string fit_text(const Fit& fit, Style style) {
  std::string text = style.strong("One rank's time in MPI, over all sites") + "\n";
  for (const mpi::Estimate& estimate : fit.total) text += paragraph(estimate_text(estimate), 2);
  for (const std::string& warning : fit.warnings) text += paragraph("Warning: " + warning, 2);
  text += "\n" + paragraph(
                     "Each site's seconds, for P ranks and B bytes. Its error is that of "
                     "predicting each run from the smaller ones.",
                     0, 0);
  for (const mpi::SiteFit& site : fit.sites) {
    text += "  " + style.strong(site.site) + "\n" +
            paragraph(formula_text(site) +
                          (site.error ? fmt::format("   (error {:.0f}%)", 100 * *site.error) : ""),
                      4) +
            paragraph(estimate_text(site.estimates.back()), 4);
    if (!site.warning.empty())
      text += "    " + style.warning("extrapolates badly: " + site.warning) + "\n";
  }
  return text;
}

std::string fit_json(const Fit& fit) { return base::to_text(document(fit), 1) + "\n"; }

std::string fit_html(const Fit& fit) {
  Json json = document(fit);
  json["total"]["curve"] = curve_of(fit, fit.sites);
  return page("MPI scaling formulas", {{"fit", json}});
}

std::string fit_plot(const Fit& fit, ImageFormat format) {
  chart::Panel panel{.y = {.label = "seconds", .includes = {0}}};
  const auto add = [&](const std::string& name, const std::vector<mpi::Point>& points,
                       std::span<const mpi::SiteFit> sites) {
    const chart::Colour colour = chart::category_colour(panel.series.size() / 2);
    chart::Series line{name, chart::Marker::none, chart::Line::solid, colour};
    chart::Series dots{.colour = colour};
    for (const auto& [ranks, seconds] : curve_of(fit, sites))
      line.points.push_back({ranks, seconds});
    for (const mpi::Point& point : points)
      dots.points.push_back({static_cast<double>(point.ranks), point.seconds});
    panel.series.insert(panel.series.end(), {line, dots});
  };
  add("all sites", fit.total_points, fit.sites);
  for (const mpi::SiteFit& site :
       std::span(fit.sites).first(std::min(drawn_sites, fit.sites.size())))
    add(site.site, site.points, {&site, 1});
  return chart::render(
      {.title = "Time in MPI, measured and fitted",
       .subtitle = "All sites together, and the costliest",
       .columns = {{.x = {"ranks", chart::Scale::log2}, .panels = {panel}}},
       .footnote = "Dots are measured, also those that were held out; lines are the formulas."},
      format);
}

std::string link_text(const machines::Link& link) {
  return paragraph(fmt::format("A latency of {:.3g} us and {:.3g} GB/s. Time that ranks spent "
                               "waiting for each other counts as "
                               "the network's, so only a ping-pong gives its true figures.",
                               link.latency_us, link.gb_per_second),
                   0, 0);
}

std::string cluster_file(const machines::Link& link) {
  return fmt::format(
      "kind = \"cluster\"\nsources = \"a fit to measured times of point-to-point calls\"\n\n"
      "[network]\nlatency_us = {:.4g}\ngb_per_second = {:.4g}\n",
      link.latency_us, link.gb_per_second);
}

}  // namespace perfcast::report
