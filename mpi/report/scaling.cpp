// The forms of `mpi predict`.

#include <fmt/ranges.h>

#include <ranges>

#include "base/messages.h"
#include "base/text.h"
#include "mpi/report/notes.h"
#include "mpi/report/report.h"
#include "report/machine_json.h"
#include "report/page.h"
#include "report/table.h"

namespace perfcast::mpi {

using namespace report;

namespace {

using base::format_seconds;

constexpr size_t shown = 8;

std::vector<std::string> notes_of(std::span<const Prediction> predictions, Note::Group group) {
  std::vector<std::string> lines;
  std::set<std::string> seen;
  for (const Prediction& prediction : predictions) {
    if (const Trace::Steps& steps = prediction.steps;
        steps.run > 0 && group == Note::Group::assumption) {
      lines.push_back(fmt::format(
          "{}: at {}, the loop's last {} steps were left out, and are taken to repeat the {} "
          "before them; --all-steps runs them",
          steps.place, counted(prediction.ranks, "rank"), steps.left_out, steps.window));
    }
    for (const Note& note : prediction.notes) {
      const std::string text = note_text(note);
      const std::string line = note.place + (note.place.empty() || text.empty() ? "" : ": ") + text;
      if (note.group() == group && seen.insert(line).second) lines.push_back(line);
    }
  }
  return lines;
}

std::vector<std::string> limits_of(const ScalingStudy& scaling,
                                   std::span<const Prediction> predictions) {
  std::vector<std::string> lines = notes_of(predictions, Note::Group::not_modelled);
  lines.emplace_back(
      "Other jobs, and file I/O outside MPI, are not modelled. The range of a time covers only the "
      "spread of this machine's timings.");
  lines.push_back(fmt::format(
      "A core is taken to be {} as fast as this machine's. Compute rates were measured on {} {}, "
      "which ran the full program for {}, in {}{}.",
      scaling.cluster.speed == 1 ? "exactly" : fmt::format("{} times", scaling.cluster.speed),
      predictions.back().measured_ranks.size() == 1 ? "rank" : "ranks",
      fmt::join(predictions.back().measured_ranks, " and "),
      format_seconds(predictions.back().measured_seconds), counted(predictions.back().runs, "run"),
      predictions.back().measured_seconds < 0.02 ? ", which is too short to be reliable" : ""));
  double guessed = 0;
  for (const LoopResult& loop : predictions.back().loops)
    guessed += loop.measured ? 0 : loop.seconds;
  if (guessed > 0.01 * predictions.back().mean.compute) {
    lines.push_back(
        fmt::format("{:.0f}% of the computation is in code that those ranks did not run, and is "
                    "given their mean rate.",
                    100 * guessed / predictions.back().mean.compute));
  }
  return lines;
}

std::vector<std::string> pruning_notes(const ScalingStudy& scaling) {
  std::vector<std::string> kept = notes_of(scaling.predictions, Note::Group::not_pruned);
  if (kept.empty()) return {};
  if (kept.size() > shown) kept.erase(kept.begin() + shown, kept.end())[-1] += " and others";
  return {fmt::format(
      "Control depends on floating-point values at {}, so all ranks computed those. If one "
      "is a convergence test, `#pragma perfcast iterations N` before its loop saves that.",
      fmt::join(kept, ", "))};
}

std::string sites_text(const ScalingStudy& scaling) {
  const Prediction& first = scaling.predictions.front();
  const Prediction& last = scaling.predictions.back();
  Table table({"call", "place", "", &first == &last ? "" : fmt::format("at {}", first.ranks),
               fmt::format("at {}", last.ranks), "share", "waiting"},
              3);
  for (const SiteResult& site : std::views::take(last.sites, shown)) {
    table.add({site.call, file_name(site.place), site.stops_scaling ? "stops scaling" : "",
               &first == &last ? "" : format_seconds(site.baseline_seconds),
               format_seconds(site.times.in_mpi()),
               fmt::format("{:.1f}%", 100 * site.times.in_mpi() / last.seconds),
               fmt::format("{:.0f}%", 100 * site.times.waiting / site.times.in_mpi())});
    for (const Callers& callers : std::views::take(site.callers, shown / 2)) {
      if (callers.seconds < 0.01 * last.seconds) break;
      std::vector<std::string> places;
      for (const std::string& place : std::views::take(callers.places, 2))
        places.push_back(file_name(place));
      table.add({"  called from", fmt::format("{}", fmt::join(places, " < ")), "", "",
                 format_seconds(callers.seconds),
                 fmt::format("{:.1f}%", 100 * callers.seconds / last.seconds), ""});
    }
  }
  return table.empty() ? "" : "\nTime in MPI, mean per rank\n" + table.text(2);
}

std::string loops_text(const Prediction& last) {
  Table table({"function", "loop", "", "time", "IR instructions a second"}, 3);
  for (const LoopResult& loop : std::views::take(last.loops, shown / 2)) {
    if (loop.seconds < 0.01 * last.mean.compute) break;
    table.add({loop.function, loop.place.empty() ? "-" : file_name(loop.place),
               loop.stops_scaling ? "does not scale" : "", format_seconds(loop.seconds),
               fmt::format("{:.1f} G", loop.rate / 1e9)});
  }
  return fmt::format("\nComputation at {} ranks\n{}", last.ranks, table.text(2));
}

std::string advice_text(const Prediction& last, Style style) {
  std::string text;
  for (const Advice& advice : last.advice) {
    text += style.strong(
                paragraph(fmt::format("{}{} saves up to {} ({:.0f}%) [{}]", file_name(advice.place),
                                      advice.place.empty() ? "A change" : ": a change",
                                      format_seconds(advice.seconds_saved),
                                      100 * advice.seconds_saved / last.seconds, advice.rule),
                          2)) +
            paragraph(advice.message, 4, 0);
  }
  return text.empty() ? "" : fmt::format("\nAdvice at {} ranks\n{}", last.ranks, text);
}

Json advice_json(const Prediction& one) {
  Json list = Json::array();
  for (const Advice& advice : one.advice) {
    const size_t colon = advice.place.rfind(':');
    list.push_back({{"rule", advice.rule},
                    {"file", advice.place.substr(0, colon)},
                    {"line", base::parse_count(advice.place.substr(colon + 1)).value_or(0)},
                    {"message", advice.message},
                    {"seconds_saved", advice.seconds_saved}});
  }
  return list;
}

Json document(const ScalingStudy& scaling, const Prediction& one, const PredictResult& result,
              bool with_ranks) {
  Json json{{"ranks", one.ranks},
            {"seconds", one.seconds},
            {"low_seconds", one.low},
            {"high_seconds", one.high},
            {"answer", scaling_answer(scaling)},
            {"scaling", scaling.scaling == Scaling::weak ? "weak" : "strong"},
            {"speedup", one.speedup},
            {"scaling_efficiency", one.scaling_efficiency},
            {"timed_region", one.is_timed},
            {"threads_per_rank", result.threads},
            {"steps_left_out", one.steps.left_out},
            {"advice", advice_json(one)},
            {"memory_contention_seconds", one.crowding_seconds()},
            {"compute_seconds", one.mean.compute},
            {"communication_seconds", one.mean.in_mpi()},
            {"transfer_seconds", one.mean.transfer},
            {"waiting_seconds", one.mean.waiting},
            {"imbalance", one.imbalance()},
            {"efficiency", one.efficiency()},
            {"nodes", one.nodes},
            {"node_hours", one.node_hours()},
            {"peak_bytes_per_rank", one.peak_bytes},
            {"pruned", result.pruned},
            {"prediction_seconds", one.prediction_seconds},
            {"machine", machine_json(scaling.cluster)},
            {"assumptions", notes_of({&one, 1}, Note::Group::assumption)},
            {"kept_for", notes_of({&one, 1}, Note::Group::not_pruned)},
            {"not_modelled", limits_of(scaling, {&one, 1})},
            {"sites", Json::array()},
            {"loops", Json::array()}};
  for (const SiteResult& site : one.sites) {
    json["sites"].push_back({{"call", site.call},
                             {"place", site.place},
                             {"transfer_seconds", site.times.transfer},
                             {"waiting_seconds", site.times.waiting},
                             {"stops_scaling", site.stops_scaling},
                             {"callers", Json::array()}});
    for (const Callers& callers : site.callers)
      json["sites"].back()["callers"].push_back(
          {{"places", callers.places}, {"seconds", callers.seconds}});
  }
  for (const LoopResult& loop : one.loops)
    json["loops"].push_back({{"function", loop.function},
                             {"place", loop.place},
                             {"seconds", loop.seconds},
                             {"rate", loop.rate},
                             {"stops_scaling", loop.stops_scaling},
                             {"measured", loop.measured}});
  for (const RankResult& rank : std::span(one.per_rank).first(with_ranks ? one.ranks : 0)) {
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

std::string table_text(const ScalingStudy& scaling) {
  Table table({"ranks", "time", "range", "speed-up", "efficiency", "compute", "transfer", "waiting",
               "node-hours", "memory"},
              0);
  for (const Prediction& one : scaling.predictions) {
    table.add({count_text(one.ranks), format_seconds(one.seconds),
               fmt::format("±{:.0f}%", one.seconds > 0 ? 100 * (one.high / one.seconds - 1) : 0),
               fmt::format("{:.1f}", one.speedup),
               fmt::format("{:.0f}%", 100 * one.scaling_efficiency),
               format_seconds(one.mean.compute), format_seconds(one.mean.transfer),
               format_seconds(one.mean.waiting), fmt::format("{:.3g}", one.node_hours()),
               base::format_bytes(one.peak_bytes)});
  }
  return table.text(2) +
         paragraph(fmt::format("Speed-up and efficiency are relative to {}, for {}. The parts are "
                               "means over the ranks, and memory is the largest rank's.",
                               counted(scaling.predictions[0].ranks, "rank"),
                               scaling.scaling == Scaling::weak
                                   ? "a problem that grows with the ranks (weak scaling)"
                                   : "one problem (strong scaling)"),
                   2, 0);
}

std::string study_text(const ScalingStudy& scaling, uint32_t threads, Style style) {
  const machines::Cluster& cluster = scaling.cluster;
  std::string text = paragraph(scaling_answer(scaling), 2, 0) + "\n" + table_text(scaling);
  text +=
      paragraph(fmt::format("{} has {} us and {} GB/s ({}), with {}{} on each node.", cluster.name,
                            cluster.network.latency_us, cluster.network.gb_per_second,
                            cluster.validation, counted(cluster.ranks_per_node, "rank"),
                            threads > 1 ? fmt::format(" of {} threads", threads) : ""),
                2, 0);
  text += advice_text(scaling.predictions.back(), style) + sites_text(scaling) +
          loops_text(scaling.predictions.back());
  const auto list = [&](const std::string& heading, const std::vector<std::string>& lines) {
    if (!lines.empty()) text += "\n" + heading + "\n";
    for (const std::string& line : lines) text += paragraph(line, 2);
  };
  list(style.warning("Assumed"), notes_of(scaling.predictions, Note::Group::assumption));
  list("Not pruned", pruning_notes(scaling));
  list("Limits", limits_of(scaling, scaling.predictions));
  return text;
}

chart::Column column_of(const ScalingStudy& scaling) {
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
      .y = {.label = "scaling efficiency (%)", .includes = {0, 100}},
      .series = {series("", 0, [](auto& one) { return 100 * one.scaling_efficiency; })}};
  return {.x = {"ranks", chart::Scale::log2}, .panels = {times, efficiency}};
}

}  // namespace

std::string scaling_text(const PredictResult& result, Style style) {
  std::string text;
  for (const ScalingStudy& scaling : result.studies)
    text += (text.empty() ? "" : "\n") + style.strong(result.command) + "\n" +
            study_text(scaling, result.threads, style);
  return text;
}

std::string scaling_json(const PredictResult& result) {
  Json json{{"schema", schema}};
  for (const ScalingStudy& scaling : result.studies) {
    for (const Prediction& one : scaling.predictions) {
      if (result.several) json["results"].push_back(Json{{"schema", schema}});
      (result.several ? json["results"].back() : json).update(document(scaling, one, result, true));
    }
  }
  return base::to_text(json, 1) + "\n";
}

std::string scaling_html(const PredictResult& result) {
  Json results;
  for (const ScalingStudy& scaling : result.studies) {
    Json all;
    for (const Prediction& one : scaling.predictions)
      all.push_back(document(scaling, one, result, false));
    std::vector<std::string> notes = base::said();
    std::ranges::move(pruning_notes(scaling), std::back_inserter(notes));
    all.back()["not_modelled"] = limits_of(scaling, scaling.predictions);
    results.push_back({{"label", scaling.cluster.name}, {"scaling", all}, {"notes", notes}});
  }
  return page("MPI prediction: " + result.command, {{"results", results}}, page_script());
}

std::string scaling_plot(const PredictResult& result, ImageFormat format) {
  std::vector<chart::Column> columns;
  for (const ScalingStudy& scaling : result.studies)
    columns.emplace_back(column_of(scaling)).heading = scaling.cluster.name;
  return chart::render({.title = "Predicted scaling",
                        .subtitle = result.command,
                        .columns = columns,
                        .footnote = "The parts are means over the ranks.",
                        .panel_height = 150},
                       format);
}

}  // namespace perfcast::mpi
