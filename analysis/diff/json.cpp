// docs/formats/json.md lists the keys. They are a promise to users' scripts: add, but never rename.

#include <fmt/format.h>

#include <cmath>

#include "analysis/diff/diff.h"
#include "analysis/diff/words.h"
#include "base/text.h"
#include "report/page.h"

namespace perfcast::analysis {

std::span<const base::EmbeddedFile> diff_script();

namespace {

using namespace report;

Json figure_json(const Entry* entry, const std::string& metric) {
  if (entry == nullptr || !entry->figures.contains(metric)) return nullptr;
  const double value = entry->figures.at(metric);
  const bool count = value >= 0 && value < 0x1p63 && value == std::floor(value);
  return count ? Json(static_cast<uint64_t>(value)) : Json(value);
}

Json side_json(const Entry* entry) {
  if (entry == nullptr) return nullptr;
  if (entry->host) return Json::object();
  return {{"number", entry->number},
          {"status", entry->status},
          {"global_size", entry->global_size},
          {"local_size", entry->local_size},
          {"global_offset", entry->global_offset},
          {"estimated", entry->sample < 1}};
}

Json advice_json(const std::vector<Advice>& list) {
  Json json = Json::array();
  for (const Advice& advice : list) {
    json.push_back({{"rule", advice.rule},
                    {"file", advice.file},
                    {"line", advice.line},
                    {"message", advice.message}});
  }
  return json;
}

Json pair_json(const Pair& pair) {
  Figures either = pair.latest().figures;
  if (pair.matched()) either.insert(pair.before->figures.begin(), pair.before->figures.end());
  Json metrics = Json::object();
  for (const auto& [metric, value] : either) {
    const Json before = figure_json(pair.before, metric);
    const Json after = figure_json(pair.after, metric);
    Json change;
    if (!before.is_null() && !after.is_null() && (before != 0 || after == 0))
      change = before == after ? 0 : (value - before.get<double>()) / before.get<double>();
    metrics[metric] = {{"before", before}, {"after", after}, {"change", change}};
  }
  return {{"kernel", pair.latest().kernel},
          {"before", side_json(pair.before)},
          {"after", side_json(pair.after)},
          {"metrics", metrics},
          {"advice_appeared", advice_json(pair.appeared)},
          {"advice_went_away", advice_json(pair.went_away)}};
}

Json machine_json(const MachineComparison& machine) {
  Json json{{"machine", machine.machine}, {"launches", Json::array()}};
  if (machine.totals) {
    const auto& [before, after] = *machine.totals;
    json["time"] = {{"before", before.seconds},
                    {"after", after.seconds},
                    {"change", after.seconds / before.seconds - 1}};
  }
  for (const Pair& pair : machine.pairs) json["launches"].push_back(pair_json(pair));
  return json;
}

Json gate_json(const Gate& gate) {
  Json json{{"passed", gate.passed()},
            {"checks", gate.checks},
            {"problems", gate.problems},
            {"notes", gate.notes},
            {"failures", Json::array()}};
  for (const Failure& failure : gate.failures) {
    json["failures"].push_back({{"machine", failure.machine},
                                {"kernel", failure.kernel},
                                {"number", failure.number},
                                {"check", failure.check},
                                {"message", failure.message},
                                {"waived", failure.waived}});
  }
  return json;
}

Json document(const Comparison& comparison, const std::optional<Gate>& gate) {
  Json json{{"schema", schema},
            {"before", comparison.before},
            {"after", comparison.after},
            {"problems", comparison.problems},
            {"notes", comparison.notes}};
  if (gate) json["gate"] = gate_json(*gate);
  if (comparison.machines.size() == 1) {
    json.update(machine_json(comparison.machines[0]));
  } else {
    json["results"] = Json::array();
    for (const MachineComparison& machine : comparison.machines)
      json["results"].push_back(machine_json(machine));
  }
  return json;
}

std::string verdict_sentence(const MachineComparison& machine, const std::optional<Gate>& gate) {
  const std::string ending = !gate            ? "."
                             : gate->passed() ? ", and the gate passed."
                                              : ", and the gate failed.";
  if (machine.totals) {
    const double before = machine.totals->first.seconds;
    const double after = machine.totals->second.seconds;
    if (before == after)
      return fmt::format("Both versions take {} on {}{}", base::format_seconds(after),
                         machine.machine, ending);
    return fmt::format("The new version is {} on {}: {} instead of {}{}",
                       after < before ? "faster" : "slower", machine.machine,
                       base::format_seconds(after), base::format_seconds(before), ending);
  }
  for (const Pair& pair : machine.pairs) {
    for (const std::string& metric : shown_metrics(pair)) {
      if (metric != "l1-misses") continue;
      return fmt::format("L1 misses of {} go from {} to {}{}", pair.latest().name(),
                         figure_text(metric, pair.before->figures.at(metric)),
                         figure_text(metric, pair.after->figures.at(metric)), ending);
    }
  }
  const bool same = std::ranges::all_of(machine.pairs, [](const Pair& pair) {
    return pair.matched() && shown_metrics(pair).empty();
  });
  return (same ? "No count has changed" : "Some counts have changed") + ending;
}

// Only what has changed, in the words of the text.
Json pair_for_page(const Pair& pair) {
  Json json{{"name", pair_heading(pair)}, {"remarks", Json::array()}, {"metrics", Json::array()}};
  for (const Remark& remark : remarks_on(pair))
    json["remarks"].push_back({{"text", remark.text}, {"warns", remark.warns}});
  for (const std::string& metric : shown_metrics(pair)) {
    const double before = pair.before->figures.at(metric);
    const double after = pair.after->figures.at(metric);
    json["metrics"].push_back(
        {{"name", metric},
         {"unit", unit_of(metric)},
         {"before", {before, figure_text(metric, before)}},
         {"after", {after, figure_text(metric, after)}},
         {"change", {(after - before) / std::max(before, 1e-300), change_text(before, after)}}});
  }
  return json;
}

}  // namespace

std::string diff_json(const DiffResult& result) {
  return base::to_text(document(result.comparison, result.gate), 1) + "\n";
}

std::string diff_html(const DiffResult& diff) {
  const auto& [documents, comparison, gate] = diff;
  Json data{{"notes", comparison.notes}, {"problems", comparison.problems}};
  if (gate) data["gate"] = {{"passed", gate->passed()}, {"lines", gate_lines(*gate)}};
  for (const MachineComparison& machine : comparison.machines) {
    Json result{{"label", machine.machine},
                {"answer", verdict_sentence(machine, gate)},
                {"total", totals_sentence(machine)},
                {"changes", Json::array()}};
    for (const Pair& pair : machine.pairs) result["changes"].push_back(pair_for_page(pair));
    data["results"].push_back(std::move(result));
  }
  return page(fmt::format("From {} to {}", comparison.before, comparison.after), std::move(data),
              diff_script());
}

}  // namespace perfcast::analysis
