// docs/formats/json.md lists the keys. They are a promise to users' scripts: add, but never
// rename.

#include <fmt/format.h>

#include "cpuside/roofline/report/plot.h"
#include "cpuside/roofline/report/words.h"
#include "report/cache_json.h"
#include "report/machine_json.h"
#include "report/page.h"

namespace perfcast::roofline {
namespace {

using namespace report;

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json resources_json(const Metrics& metrics) {
  Json json;
  for (const UnitMetrics& unit : metrics.units) {
    json[unit.name] = {{"ops", unit.use.ops},
                       {"span", unit.span},
                       {"issue_span", unit.issue_span},
                       {"stall_span", unit.stall_span},
                       {"max_occupancy", unit.use.max_occupancy},
                       {"nodes", unit.use.nodes},
                       {"bytes", unit.use.bytes},
                       {"prefetches", unit.use.prefetches},
                       {"waited_cycles", unit.use.charged_cycles},
                       {"breakdown",
                        {{"minimum", unit.minimum},
                         {"issue", unit.issue_effects()},
                         {"latency", unit.latency_effects()},
                         {"stall", unit.stall_effects()}}},
                       {"bounds",
                        {{"issue", or_null(metrics.bound(unit.issue_span))},
                         {"latency", or_null(metrics.bound(unit.span))},
                         {"latency_only", or_null(metrics.bound(unit.latency_effects()))}}}};
  }
  for (const BufferMetrics& buffer : metrics.buffers) {
    json[buffer.name] = {{"ops", 0},
                         {"span", buffer.stalls},
                         {"issue_span", 0},
                         {"stall_span", buffer.stalls},
                         {"max_occupancy", 0},
                         {"size", buffer.size},
                         {"mean_occupancy", buffer.size > 0 ? Json(buffer.mean_occupancy) : Json()},
                         {"bounds", {{"stall", or_null(metrics.bound(buffer.stalls))}}}};
  }
  return json;
}

Json pairs_json(const CyclePairs& table, const Metrics& metrics) {
  Json json = Json::object();
  for (const NamedCycles& row : table.rows) {
    for (const NamedCycles& column : table.columns) {
      if (row.name == column.name) continue;
      const uint64_t span = metrics.schedule.span(row.activity | column.activity);
      json[row.name][column.name] = {
          {"span", span},
          {"overlap", metrics.schedule.overlap(row.activity, column.activity)},
          {"bound", or_null(metrics.bound(span))}};
    }
  }
  return json;
}

void add_lists(Json& json, const Metrics& metrics) {
  for (const char* list :
       {"lines", "sensitivities", "bounds", "opaque_calls", "irregular_branches"})
    json[list] = Json::array();
  const auto add_at = [&](const char* list, const DagLine& line, const Json& figures) {
    const Json place{{"file", line.file}, {"line", line.line}, {"function", line.function}};
    json[list].emplace_back(place).update(figures);
  };
  for (const auto& [place, use] : metrics.lines) {
    add_at("lines", *place,
           {{"source", place->source},
            {"cycles", use.cycles},
            {"flops", use.flops},
            {"nodes", use.nodes}});
  }
  for (const Sensitivity& one : metrics.analysis.sensitivities) {
    json["sensitivities"].push_back({{"resource", one.resource},
                                     {"change", change_words(one.change)},
                                     {"cycles", one.cycles},
                                     {"speed_up", metrics.speed_up(one)}});
  }
  for (const auto& [name, roof, slanted, performance] : metrics.bounds) {
    json["bounds"].push_back(
        {{"name", name}, {"roof", roof}, {"slanted", slanted}, {"flops_per_cycle", performance}});
  }
  for (const auto& [callee, line, count] : metrics.run.opaque_calls)
    add_at("opaque_calls", metrics.run.lines.at(line), {{"callee", callee}, {"count", count}});
  for (const auto& [line, executions, mispredictions] : irregular_branches(metrics)) {
    add_at("irregular_branches", metrics.run.lines.at(line),
           {{"executions", executions}, {"mispredictions", mispredictions}});
  }
}

Json document(const Metrics& metrics) {
  const Analysis& analysis = metrics.analysis;
  const Schedule& schedule = metrics.schedule;
  const machines::Core& core = metrics.cpu.core;
  Json json{{"schema", schema},
            {"function", metrics.run.function},
            {"machine", machine_json(metrics.cpu)},
            {"core_sources", metrics.cpu.core_sources},
            {"flops", metrics.all_flops},
            {"memory_ops", schedule.memory_ops},
            {"cycles", metrics.all_cycles},
            {"flops_per_cycle", metrics.all_performance},
            {"seconds", or_null(metrics.seconds)},
            {"data_set_lines", analysis.data_set_lines},
            {"bytes", metrics.bytes},
            {"flops_per_byte", metrics.bytes > 0 ? Json(metrics.intensity) : Json()},
            {"bottleneck", bottleneck_name(analysis.bottleneck)},
            {"explanation", bottleneck_words(metrics)},
            {"calls", analysis.calls - (core.warm ? 1 : 0)},
            {"warm", core.warm},
            {"nodes", analysis.nodes},
            {"fetched", schedule.fetched},
            {"page_walks", schedule.page_walks},
            {"spills", analysis.spills},
            {"window_reached", schedule.window_reached},
            {"notes", notes_of(metrics)},
            {"problems", problems_of(metrics.run)},
            {"resources", resources_json(metrics)},
            {"port_uses", schedule.port_uses},
            {"agu_uses", schedule.agu_uses},
            {"reuse", reuse_json(analysis.reuse, core.line)}};
  for (const NamedCycles& group : metrics.groups) json["groups"][group.name] = group.cycles;
  for (const CyclePairs& table : metrics.pairs)
    json["pairs"][table.key] = pairs_json(table, metrics);
  for (const auto& [cycles, flops] : analysis.team.members)
    json["threads"].push_back({{"parallel_cycles", cycles}, {"flops", flops}});
  add_lists(json, metrics);
  return json;
}

// page/types.d.ts describes the keys. The lines are cut to fit in `room` bytes.
Json for_page(const Metrics& metrics, size_t room) {
  constexpr size_t longest_text = 200;
  Json json = document(metrics);
  for (const char* unused : {"pairs", "opaque_calls", "irregular_branches"}) json.erase(unused);
  Json lines = Json::array();
  for (size_t i = 0, size = 0; i < metrics.lines.size(); ++i) {
    Json line = json["lines"][i];
    line["name"] = line_name(*metrics.lines[i].place);
    for (const char* key : {"name", "function", "source"})
      line[key] = line[key].get<std::string>().substr(0, longest_text);
    size += bytes_in_page(line);
    if (size > room) {
      json["notes"].push_back(fmt::format(
          "To stay small, this page leaves out the {} lines with fewest cycles. --json lists them.",
          metrics.lines.size() - i));
      break;
    }
    lines.push_back(std::move(line));
  }
  json["lines"] = std::move(lines);
  json["scheduled"] = calls_words(metrics);
  if (const std::optional<Picture> picture = picture_of(metrics)) {
    Json& plot = json["plot"] = {{"x", picture->x},
                                 {"y", picture->y},
                                 {"point", {metrics.intensity, metrics.performance}},
                                 {"caption", picture->caption},
                                 {"lines", Json::array()}};
    for (const Picture::Line& line : picture->lines) {
      plot["lines"].push_back({{"name", line.name},
                               {"roof", line.roof},
                               {"height", line.performance},
                               {"ends", line.ends}});
    }
  }
  return json;
}

}  // namespace

std::span<const base::EmbeddedFile> page_script();

std::string page_of(const Result& result) {
  Json data;
  for (const Metrics& metrics : metrics_of(result)) {
    data["results"].push_back(
        {{"label", metrics.cpu.name},
         {"roofline", for_page(metrics, page_data_limit / 2 / result.cpus.size())}});
  }
  return page("Roofline: " + result.run.function, std::move(data), page_script());
}

std::string json_of(const Result& result) {
  Json json{{"schema", schema}};
  for (const Metrics& metrics : metrics_of(result)) json["results"].push_back(document(metrics));
  return base::to_text(result.cpus.size() == 1 ? json["results"][0] : json, 1) + "\n";
}

}  // namespace perfcast::roofline
