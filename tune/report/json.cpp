#include "report/page.h"
#include "tune/report/report.h"

namespace perfcast::tune {

using namespace report;

std::span<const base::EmbeddedFile> page_script();

static void to_json(Json& json, const Timing& timing) {
  const bool ran = !timing.seconds.empty();
  json = {{"name", name_of(timing)},
          {"seconds", timing.seconds},
          {"median", ran ? Json(timing.median()) : Json()},
          {"noise", ran ? Json(timing.noise()) : Json()},
          {"failure", timing.failure}};
}

namespace {

Json region_json(const RegionResult& region, const Settings& settings) {
  Json sizes = Json::object();
  for (const auto& [name, size] : region.sizes) sizes[name] = size;
  Json trials = Json::array();
  for (const auto& [generation, origin, outcome] : region.trials) {
    trials.push_back({{"generation", generation},
                      {"origin", name_of(origin)},
                      {"status", name_of(outcome.status)},
                      {"seconds", outcome.seconds},
                      {"detail", outcome.detail}});
  }
  return {{"name", name_of(region)},
          {"function", region.function},
          {"first_line", region.first_line},
          {"last_line", region.last_line},
          {"statements", region.statements},
          {"sizes", sizes},
          {"calls", region.calls},
          {"changed", !region.kept},
          {"verdict", verdict_of(region)},
          {"loops", loops_of(region)},
          {"parallel", region.parallel},
          {"validated", region.validated},
          {"validation", validation_of(region)},
          {"original", region.original ? Json(*region.original) : Json()},
          {"best", region.best ? Json(*region.best) : Json()},
          {"baselines", region.baselines},
          {"finalists", region.finalists},
          {"recalled", region.recalled},
          {"hopeless", region.pruned},
          {"notes", notes_of(region, settings)},
          {"trials", trials}};
}

Json document(const Result& result) {
  Json regions = Json::array();
  Json before;
  Json after;
  const auto add = [](Json& sum, double seconds) {
    sum = (sum.is_null() ? 0 : sum.get<double>()) + seconds;
  };
  size_t evaluations = 0;
  bool validated = true;  // an unchanged file needs no comparison
  for (const RegionResult& region : result.regions) {
    regions.push_back(region_json(region, result.settings));
    evaluations += region.trials.size();
    validated &= region.validated || region.kept.has_value();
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
          {"search", name_of(result.settings.method)},
          {"threads", result.settings.threads},
          {"seed", result.settings.seed},
          {"build", result.build},
          {"search_seconds", result.seconds},
          {"regions", regions},
          {"refused", refused}};
}

}  // namespace

std::string json_of(const Result& result) { return base::to_text(document(result), 1) + "\n"; }

std::string report_page(const Result& result) {
  Json json = document(result);
  for (size_t i = 0; i < result.regions.size(); ++i)
    json["regions"][i]["code"] = result.regions[i].code;
  return page("Loop tuning: " + result.file, {{"tune", json}}, page_script());
}

}  // namespace perfcast::tune
