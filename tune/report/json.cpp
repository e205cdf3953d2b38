#include "report/page.h"
#include "tune/report/report.h"

namespace perfcast::report {
namespace {

using loop::RegionResult;

Json timing_json(const loop::Timing& timing) {
  const bool ran = !timing.seconds.empty();
  return {{"name", timing.name},
          {"seconds", timing.seconds},
          {"median", ran ? Json(timing.median()) : Json()},
          {"noise", ran ? Json(timing.noise()) : Json()},
          {"failure", timing.failure}};
}

Json region_json(const RegionResult& region) {
  const auto list = [](const std::vector<loop::Timing>& timings) {
    Json all = Json::array();
    for (const loop::Timing& timing : timings) all.push_back(timing_json(timing));
    return all;
  };
  Json sizes = Json::object();
  for (const auto& [name, size] : region.sizes) sizes[name] = size;
  Json trials = Json::array();
  for (const auto& [generation, origin, outcome] : region.trials) {
    trials.push_back({{"generation", generation},
                      {"origin", origin},
                      {"status", loop::status_names.at(static_cast<size_t>(outcome.status))},
                      {"seconds", outcome.seconds},
                      {"detail", outcome.detail}});
  }
  return {{"name", region_name(region)},
          {"function", region.function},
          {"first_line", region.first_line},
          {"last_line", region.last_line},
          {"statements", region.statements},
          {"sizes", sizes},
          {"calls", region.calls},
          {"changed", region.kept.empty()},
          {"verdict", verdict_of(region)},
          {"loops", region.loops},
          {"parallel", region.parallel},
          {"validated", region.validated},
          {"validation", region.validation},
          {"original", region.original ? timing_json(*region.original) : Json()},
          {"best", region.best ? timing_json(*region.best) : Json()},
          {"baselines", list(region.baselines)},
          {"finalists", list(region.finalists)},
          {"recalled", region.recalled},
          {"hopeless", region.hopeless},
          {"notes", region.notes},
          {"trials", trials}};
}

Json document(const loop::Result& result) {
  Json regions = Json::array();
  Json before;
  Json after;
  const auto add = [](Json& sum, double seconds) {
    sum = (sum.is_null() ? 0 : sum.get<double>()) + seconds;
  };
  size_t evaluations = 0;
  bool validated = true;  // an unchanged file needs no comparison
  for (const RegionResult& region : result.regions) {
    regions.push_back(region_json(region));
    evaluations += region.trials.size();
    validated &= region.validated || !region.kept.empty();
    if (!region.original) continue;
    add(before, region.original->median());
    add(after, region.best.value_or(*region.original).median());
  }
  Json refused = Json::array();
  for (const auto& [line, reason] : result.refused)
    refused.push_back({{"line", line}, {"reason", reason}});
  return {{"schema", schema},
          {"file", result.file},
          {"baseline_seconds", before},
          {"best_seconds", after},
          {"evaluations", evaluations},
          {"validated", validated},
          {"search", loop::method_names.at(static_cast<size_t>(result.method))},
          {"threads", result.threads},
          {"seed", result.seed},
          {"build", result.build},
          {"search_seconds", result.seconds},
          {"regions", regions},
          {"refused", refused}};
}

}  // namespace

std::string tune_json(const loop::Result& result) {
  return base::to_text(document(result), 1) + "\n";
}

std::string tune_html(const loop::Result& result) {
  Json json = document(result);
  for (size_t i = 0; i < result.regions.size(); ++i)
    json["regions"][i]["code"] = result.regions[i].code;
  return page("Loop tuning: " + result.file, {{"tune", json}});
}

}  // namespace perfcast::report
