// docs/roofline.md lists the keys. They are a promise to users' scripts: add, but never rename.

#include <fmt/format.h>

#include "report/machine_json.h"
#include "analysis/report/json.h"
#include "report/page.h"
#include "cpuside/roofline/report/plot.h"
#include "cpuside/roofline/report/words.h"

namespace perfcast::report {
namespace {

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json place_json(const trace::DagLine& line) {
  return {{"file", line.file}, {"line", line.line}, {"function", line.function}};
}

Json resources_json(const RooflineMetrics& metrics) {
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

Json pairs_json(const CyclePairs& table, const RooflineMetrics& metrics) {
  Json json = Json::object();
  for (size_t row = 0; row < table.rows.size(); ++row) {
    for (size_t column = 0; column < table.columns.size(); ++column) {
      const auto [span, overlap] = table.pairs[row][column];
      if (table.rows[row].name == table.columns[column].name) continue;
      json[table.rows[row].name][table.columns[column].name] = {
          {"span", span}, {"overlap", overlap}, {"bound", or_null(metrics.bound(span))}};
    }
  }
  return json;
}

void add_lists(Json& json, const RooflineReport& report, const RooflineRun& run,
               const RooflineMetrics& metrics) {
  for (const char* list :
       {"lines", "sensitivities", "bounds", "opaque_calls", "irregular_branches"})
    json[list] = Json::array();
  const auto add_at = [&](const char* list, const trace::DagLine& line, const Json& figures) {
    json[list].emplace_back(place_json(line)).update(figures);
  };
  for (const auto& [place, use] : metrics.lines) {
    add_at("lines", *place,
           {{"source", place->source},
            {"cycles", use.cycles},
            {"flops", use.flops},
            {"nodes", use.nodes}});
  }
  for (const roofline::Sensitivity& one : report.analysis.sensitivities) {
    json["sensitivities"].push_back({{"resource", one.resource},
                                     {"change", one.change},
                                     {"cycles", one.cycles},
                                     {"speed_up", metrics.speed_up(one)}});
  }
  for (const auto& [name, roof, slanted, performance] : metrics.bounds) {
    json["bounds"].push_back(
        {{"name", name}, {"roof", roof}, {"slanted", slanted}, {"flops_per_cycle", performance}});
  }
  for (const auto& [callee, line, count] : run.run.opaque_calls)
    add_at("opaque_calls", run.lines.at(line), {{"callee", callee}, {"count", count}});
  for (const auto& [line, executions, mispredictions] : irregular_branches(report, run)) {
    add_at("irregular_branches", run.lines.at(line),
           {{"executions", executions}, {"mispredictions", mispredictions}});
  }
}

Json document(const RooflineReport& report, const RooflineRun& run) {
  const RooflineMetrics metrics(report, run);
  const roofline::Analysis& analysis = report.analysis;
  const roofline::Schedule& schedule = analysis.schedule;
  const machines::Core& core = report.cpu.core;
  Json json{{"schema", schema},
            {"function", run.run.function},
            {"machine", machine_json(report.cpu)},
            {"core_sources", report.cpu.core_sources},
            {"flops", metrics.flops},
            {"memory_ops", schedule.memory_ops},
            {"cycles", metrics.cycles},
            {"flops_per_cycle", metrics.performance},
            {"seconds", or_null(metrics.seconds)},
            {"data_set_lines", analysis.data_set_lines},
            {"bytes", metrics.bytes},
            {"flops_per_byte", metrics.bytes > 0 ? Json(metrics.intensity) : Json()},
            {"bottleneck", bottleneck_name(analysis.bottleneck)},
            {"explanation", bottleneck_words(report)},
            {"calls", analysis.calls - (core.warm ? 1 : 0)},
            {"warm", core.warm},
            {"nodes", analysis.nodes},
            {"fetched", schedule.fetched},
            {"spills", analysis.spills},
            {"window_reached", schedule.window_reached},
            {"notes", roofline_notes(report, run)},
            {"problems", run.run.problems},
            {"resources", resources_json(metrics)},
            {"port_uses", schedule.port_uses},
            {"agu_uses", schedule.agu_uses},
            {"reuse", reuse_json(analysis.reuse, core.line)}};
  for (const NamedCycles& group : metrics.groups) json["groups"][group.name] = group.cycles;
  for (const CyclePairs* table : metrics.all_pairs())
    json["pairs"][table->key] = pairs_json(*table, metrics);
  add_lists(json, report, run, metrics);
  return json;
}

// report/page/types.d.ts describes the keys. The lines are cut to fit in `room` bytes.
Json for_page(const RooflineReport& report, const RooflineRun& run, size_t room) {
  constexpr size_t longest_text = 200;
  const RooflineMetrics metrics(report, run);
  Json json = document(report, run);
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
  json["scheduled"] = calls_words(report);
  if (const std::optional<RooflinePicture> picture = roofline_picture(metrics)) {
    Json& plot = json["plot"] = {{"x", picture->x},
                                 {"y", picture->y},
                                 {"point", {metrics.intensity, metrics.performance}},
                                 {"caption", picture->caption},
                                 {"lines", Json::array()}};
    for (const RooflinePicture::Line& line : picture->lines) {
      plot["lines"].push_back({{"name", line.name},
                               {"roof", line.roof},
                               {"height", line.performance},
                               {"colour", line.colour},
                               {"ends", line.ends}});
    }
  }
  return json;
}

}  // namespace

std::string roofline_html(const RooflineRun& run) {
  Json data;
  for (const RooflineReport& report : run.reports) {
    data["results"].push_back(
        {{"label", report.cpu.name},
         {"roofline", for_page(report, run, page_data_limit / 2 / run.reports.size())}});
  }
  return page("Roofline: " + run.run.function, std::move(data));
}

std::string roofline_json(const RooflineRun& run) {
  Json json{{"schema", schema}};
  for (const RooflineReport& report : run.reports) json["results"].push_back(document(report, run));
  return base::to_text(run.reports.size() == 1 ? json["results"][0] : json, 1) + "\n";
}

}  // namespace perfcast::report
