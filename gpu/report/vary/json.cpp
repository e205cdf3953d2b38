// docs/formats/json.md lists the keys. They are a promise to users' scripts: add, but never rename.

#include <algorithm>

#include "gpu/report/breakdown.h"
#include "gpu/report/report.h"
#include "gpu/report/vary/report.h"
#include "gpu/report/vary/words.h"
#include "report/machine_json.h"

namespace perfcast::gpu::vary {
namespace {

using report::Json;

Json parameters_json(const Ranking& ranking, const Variant& variant) {
  Json json = Json::object();
  for (size_t i = 0; i < ranking.parameters.size(); ++i)
    json[ranking.parameters[i].name] = value_json(ranking.parameters[i].values[variant.values[i]]);
  return json;
}

// Only a variant that may be chosen has `seconds`, so that no script takes another for the fastest.
Json variant_json(const Ranking& ranking, const Variant& variant, size_t gpu) {
  const Prediction& it = variant.predictions[gpu];
  Json json{{"parameters", parameters_json(ranking, variant)},
            {"seconds", it.status == Status::ok ? Json(it.seconds) : Json()},
            {"status", name_of(it.status)},
            {"reason", it.status == Status::ok ? variant.why_unchecked : it.reason},
            {"checked", name_of(variant.checked)}};
  if (it.seconds == 0) return json;
  if (it.status != Status::ok) json["rough_seconds"] = it.seconds;
  const auto axes = [&](const trace::Index3& size) {
    return std::vector(size.begin(), size.begin() + variant.range.dimensions);
  };
  json.update(Json{{"limited_by", name_of(it.limited_by)},
                   {"registers", it.registers},
                   {"spill_bytes", it.spill_bytes},
                   {"warps_per_sm", it.warps_per_sm},
                   {"estimated", it.sampled},
                   {"global_size", axes(variant.range.global)},
                   {"local_size", axes(variant.range.local)}});
  return json;
}

Json document(const Ranking& ranking, size_t gpu) {
  Json json{{"schema", report::schema}, {"kernel", ranking.kernel}, {"variants", Json::array()}};
  for (const size_t index : ranked(ranking.variants, gpu))
    json["variants"].push_back(variant_json(ranking, ranking.variants[index], gpu));
  json["search"] = {{"space", ranking.space_size},
                    {"space_estimated", ranking.size_estimated},
                    {"tried", ranking.variants.size()},
                    {"resumed", ranking.resumed}};
  if (const std::optional<Result>& winner = ranking.winners[gpu]) {
    add_launches(json, *winner, winner->gpus.data());
  } else {
    json["machine"] = report::machine_json(ranking.request.gpus[gpu]);
    json["launches"] = Json::array();
  }
  json["notes"] = notes_on(ranking);
  return json;
}

}  // namespace

std::string ranking_json(const Ranking& ranking) {
  const size_t gpus = ranking.request.gpus.size();
  if (gpus == 1) return base::to_text(document(ranking, 0), 1) + "\n";
  Json json{{"schema", report::schema}, {"best_across", nullptr}};
  if (const std::vector<size_t> order = ranked_across(ranking.variants); !order.empty()) {
    const Variant& best = ranking.variants[order[0]];
    json["best_across"] = {{"parameters", parameters_json(ranking, best)},
                           {"slowdowns", slowdowns_of(ranking, best)}};
  }
  for (size_t gpu = 0; gpu < gpus; ++gpu) json["results"].push_back(document(ranking, gpu));
  return base::to_text(json, 1) + "\n";
}

}  // namespace perfcast::gpu::vary
