// The forms of `mpi predict`.

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "report/machine_json.h"
#include "mpi/report/report.h"
#include "report/page.h"
#include "report/table.h"

namespace perfcast::report {
namespace {

using base::format_seconds;
using mpi::Prediction;
using mpi::Scaling;
using Note = trace::MpiTrace::Note;

constexpr size_t shown = 8;

double time_of(const mpi::SiteResult& site) { return site.times.transfer + site.times.waiting; }

// A prediction's time in each of its sites.
class SiteTimes {
 public:
  explicit SiteTimes(const Prediction& prediction) : whole(prediction.seconds) {
    for (const mpi::SiteResult& site : prediction.sites)
      times_[{site.place, site.call}] = time_of(site);
  }
  double at(const mpi::SiteResult& site) const {
    const auto found = times_.find({site.place, site.call});
    return found == times_.end() ? 0 : found->second;
  }
  double whole;

 private:
  std::map<std::pair<std::string_view, std::string_view>, double> times_;
};

// Its share of the run is at least 5%, and half as large again as with the fewest ranks.
bool stops_scaling(const SiteTimes& fewest, const Prediction& prediction,
                   const mpi::SiteResult& site) {
  const double share = time_of(site) / prediction.seconds;
  return share >= 0.05 && share >= 1.5 * fewest.at(site) / fewest.whole;
}

std::vector<std::string> notes_of(std::span<const Prediction> predictions, Note::Kind kind) {
  std::vector<std::string> lines;
  std::set<std::string> seen;
  for (const Prediction& prediction : predictions) {
    for (const Note& note : prediction.notes) {
      const std::string line =
          note.place + (note.place.empty() || note.text.empty() ? "" : ": ") + note.text;
      if (note.kind == kind && seen.insert(line).second) lines.push_back(line);
    }
  }
  return lines;
}

std::vector<std::string> limits_of(const Scaling& scaling,
                                   std::span<const Prediction> predictions) {
  std::vector<std::string> lines = notes_of(predictions, Note::Kind::not_modelled);
  lines.emplace_back(
      "File I/O, threads, contention for links and for a node's memory, noise, and MPI's own "
      "overhead are not modelled.");
  lines.push_back(fmt::format(
      "A core is taken to be {} as fast as this machine's. Rates are from rank {}, which ran whole "
      "for {}{}.",
      scaling.cluster.speed == 1 ? "exactly" : fmt::format("{} times", scaling.cluster.speed),
      fmt::join(predictions.back().measured_ranks, " and "),
      format_seconds(predictions.back().measured_seconds),
      predictions.back().measured_seconds < 0.02 ? ": too short to be sure of" : ""));
  double guessed = 0;
  for (const mpi::LoopResult& loop : predictions.back().loops)
    guessed += loop.measured ? 0 : loop.seconds;
  if (guessed > 0.01 * predictions.back().mean.compute) {
    lines.push_back(fmt::format(
        "{:.0f}% of the computation is in code that they did not run, and has their mean rate.",
        100 * guessed / predictions.back().mean.compute));
  }
  return lines;
}

std::string sites_text(const Scaling& scaling) {
  const Prediction& first = scaling.predictions.front();
  const Prediction& last = scaling.predictions.back();
  const SiteTimes fewest(first);
  Table table({"call", "place", "", &first == &last ? "" : fmt::format("at {}", first.ranks),
               fmt::format("at {}", last.ranks), "share", "waiting"},
              3);
  for (const mpi::SiteResult& site :
       std::span(last.sites).first(std::min(shown, last.sites.size()))) {
    table.add(
        {site.call, file_name(site.place), stops_scaling(fewest, last, site) ? "stops scaling" : "",
         &first == &last ? "" : format_seconds(fewest.at(site)), format_seconds(time_of(site)),
         fmt::format("{:.1f}%", 100 * time_of(site) / last.seconds),
         fmt::format("{:.0f}%", 100 * site.times.waiting / time_of(site))});
  }
  return table.empty() ? "" : "\nTime in MPI, for a rank on average\n" + table.text(2);
}

std::string loops_text(const Prediction& last) {
  Table table({"function", "loop", "time", "IR instructions a second"}, 2);
  for (const mpi::LoopResult& loop :
       std::span(last.loops).first(std::min(shown / 2, last.loops.size()))) {
    if (loop.seconds < 0.01 * last.mean.compute) break;
    table.add({loop.function, loop.place.empty() ? "-" : file_name(loop.place),
               format_seconds(loop.seconds), fmt::format("{:.1f} G", loop.rate / 1e9)});
  }
  return fmt::format("\nComputation at {} ranks\n{}", last.ranks, table.text(2));
}

Json document(const Scaling& scaling, const Prediction& one, bool with_ranks) {
  Json json{{"ranks", one.ranks},
            {"seconds", one.seconds},
            {"compute_seconds", one.mean.compute},
            {"communication_seconds", one.mean.transfer + one.mean.waiting},
            {"transfer_seconds", one.mean.transfer},
            {"waiting_seconds", one.mean.waiting},
            {"imbalance", one.imbalance()},
            {"efficiency", one.efficiency()},
            {"nodes", one.nodes},
            {"node_hours", one.node_hours()},
            {"peak_bytes_per_rank", one.peak_bytes},
            {"pruned", scaling.pruned},
            {"prediction_seconds", one.own_seconds},
            {"machine", machine_json(scaling.cluster)},
            {"assumptions", notes_of({&one, 1}, Note::Kind::assumption)},
            {"kept_for", notes_of({&one, 1}, Note::Kind::kept)},
            {"not_modelled", limits_of(scaling, {&one, 1})},
            {"sites", Json::array()},
            {"loops", Json::array()}};
  const SiteTimes fewest(scaling.predictions.front());
  for (const mpi::SiteResult& site : one.sites) {
    json["sites"].push_back({{"call", site.call},
                             {"place", site.place},
                             {"transfer_seconds", site.times.transfer},
                             {"waiting_seconds", site.times.waiting},
                             {"stops_scaling", stops_scaling(fewest, one, site)}});
  }
  for (const mpi::LoopResult& loop : one.loops)
    json["loops"].push_back({{"function", loop.function},
                             {"place", loop.place},
                             {"seconds", loop.seconds},
                             {"rate", loop.rate},
                             {"measured", loop.measured}});
  for (const mpi::RankResult& rank : std::span(one.per_rank).first(with_ranks ? one.ranks : 0)) {
    json["per_rank"].push_back({{"instructions", rank.instructions},
                                {"messages_sent", rank.messages_sent},
                                {"bytes_sent", rank.bytes_sent},
                                {"compute_seconds", rank.times.compute},
                                {"transfer_seconds", rank.times.transfer},
                                {"waiting_seconds", rank.times.waiting},
                                {"peak_bytes", rank.peak_bytes}});
  }
  return json;
}

std::string study_text(const Scaling& scaling, Style style) {
  const machines::Cluster& cluster = scaling.cluster;
  std::string text =
      style.strong(scaling.command) + "\n" +
      paragraph(fmt::format(
                    "On {} ({} us, {} GB/s; {}), with {} on each node.", cluster.name,
                    cluster.network.latency_us, cluster.network.gb_per_second, cluster.validation,
                    cluster.ranks_per_node == 1 ? "one rank"
                                                : fmt::format("{} ranks", cluster.ranks_per_node)),
                2);
  Table table({"ranks", "time", "compute", "transfer", "waiting", "imbalance", "efficiency",
               "node-hours", "memory"},
              0);
  for (const Prediction& one : scaling.predictions) {
    table.add({count_text(one.ranks), format_seconds(one.seconds), format_seconds(one.mean.compute),
               format_seconds(one.mean.transfer), format_seconds(one.mean.waiting),
               fmt::format("{:.1f}%", 100 * one.imbalance()),
               fmt::format("{:.1f}%", 100 * one.efficiency()),
               fmt::format("{:.3g}", one.node_hours()), base::format_bytes(one.peak_bytes)});
  }
  text += "\n" + table.text(2) +
          paragraph(
              "The parts are means over the ranks. Efficiency is computation over time, imbalance "
              "the busiest rank's "
              "computation above the mean, and memory the largest rank's heap, globals and stack.",
              2, 0);
  text += sites_text(scaling) + loops_text(scaling.predictions.back());
  const auto list = [&](const std::string& heading, const std::vector<std::string>& lines) {
    if (!lines.empty()) text += "\n" + heading + "\n";
    for (const std::string& line : lines) text += paragraph(line, 2);
  };
  list(style.warning("Assumed"), notes_of(scaling.predictions, Note::Kind::assumption));
  std::vector<std::string> kept = notes_of(scaling.predictions, Note::Kind::kept);
  if (kept.size() > shown) kept.erase(kept.begin() + shown, kept.end())[-1] += " and others";
  if (!kept.empty()) {
    list("Not pruned",
         {fmt::format(
             "Control depends on floating-point values at {}, so all ranks computed those. If one "
             "is a "
             "convergence test, `#pragma perfcast iterations N` before its loop saves that.",
             fmt::join(kept, ", "))});
  }
  list("Limits", limits_of(scaling, scaling.predictions));
  return text;
}

chart::Column column_of(const Scaling& scaling) {
  const auto series = [&](const char* name, size_t colour,
                          const std::function<double(const Prediction&)>& value) {
    chart::Series line{name, chart::Marker::dot, chart::Line::solid,
                       chart::category_colour(colour)};
    for (const Prediction& one : scaling.predictions)
      line.points.push_back({static_cast<double>(one.ranks), value(one)});
    return line;
  };
  const chart::Panel times{
      .y = {"seconds", chart::Scale::log10},
      .series = {series("computation", 1, [](auto& one) { return one.mean.compute; }),
                 series("transfer", 2, [](auto& one) { return one.mean.transfer; }),
                 series("waiting", 3, [](auto& one) { return one.mean.waiting; }),
                 series("time", 0, [](auto& one) { return one.seconds; })}};
  const chart::Panel efficiency{
      .y = {.label = "efficiency (%)", .includes = {0, 100}},
      .series = {series("", 0, [](auto& one) { return 100 * one.efficiency(); })}};
  return {.x = {"ranks", chart::Scale::log2}, .panels = {times, efficiency}};
}

}  // namespace

std::string scaling_text(std::span<const Scaling> studies, Style style) {
  std::string text;
  for (const Scaling& scaling : studies)
    text += (text.empty() ? "" : "\n") + study_text(scaling, style);
  return text;
}

std::string scaling_json(std::span<const Scaling> studies, bool several) {
  Json json{{"schema", schema}};
  for (const Scaling& scaling : studies) {
    for (const Prediction& one : scaling.predictions) {
      if (several) json["results"].push_back(Json{{"schema", schema}});
      (several ? json["results"].back() : json).update(document(scaling, one, true));
    }
  }
  return base::to_text(json, 1) + "\n";
}

std::string scaling_html(std::span<const Scaling> studies) {
  Json results;
  for (const Scaling& scaling : studies) {
    Json all;
    for (const Prediction& one : scaling.predictions) all.push_back(document(scaling, one, false));
    results.push_back({{"label", scaling.cluster.name}, {"scaling", all}});
  }
  return page("MPI prediction: " + studies[0].command, {{"results", results}});
}

std::string scaling_plot(std::span<const Scaling> studies, ImageFormat format) {
  std::vector<chart::Column> columns;
  for (const Scaling& scaling : studies)
    columns.emplace_back(column_of(scaling)).heading = scaling.cluster.name;
  return chart::render(
      {.title = "Predicted scaling",
       .subtitle = studies[0].command,
       .columns = columns,
       .footnote = "The parts are means over the ranks. Contention and file I/O are not modelled.",
       .panel_height = 150},
      format);
}

}  // namespace perfcast::report
