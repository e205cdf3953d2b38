// docs/blocks.md lists the keys. They are a promise to users' scripts: add, but never rename.

#include <fmt/format.h>

#include <algorithm>

#include "cpuside/blocks/report/words.h"
#include "report/page.h"

namespace perfcast::report {
namespace {

template <class Rows, class Make>
Json list(const Rows& rows, Make make) {
  Json json = Json::array();
  for (const auto& row : rows) json.push_back(make(row));
  return json;
}

Json block_json(const blocks::Block& block) {
  return {{"object", block.object},
          {"function", block.function},
          {"address", block.address},
          {"weight", block.weight},
          {"hex", block.hex},
          {"instructions", list(block.instructions, [](const auto& one) { return one.text; })},
          {"samples", block.samples},
          {"isa", block.isa},
          {"ends_in_control_flow", block.ends_in_control_flow},
          {"body_hex", body_hex(block)},
          {"mix", block.mix},
          {"cycles", block.cycles ? Json(*block.cycles) : Json()},
          {"no_cycles", block.no_cycles},
          {"details", list(block.instructions,
                           [](const blocks::BlockInstruction& one) -> Json {
                             return {{"address", one.address},
                                     {"size", one.size},
                                     {"file", one.file},
                                     {"line", one.line},
                                     {"samples", one.samples}};
                           })},
          {"callers",
           list(block.callers,
                [](const blocks::Caller& one) -> Json {
                  return {{"object", one.object}, {"function", one.function}, {"share", one.share}};
                })},
          {"occurrences", list(block.occurrences, [](const blocks::Occurrence& one) -> Json {
             return {{"run", one.run},
                     {"object", one.object},
                     {"function", one.function},
                     {"address", one.address},
                     {"weight", one.weight}};
           })}};
}

Json function_json(const FunctionWeight& one) {
  return {{"object", one.object},
          {"function", one.function},
          {"weight", one.weight},
          {"blocks", one.blocks}};
}

Json unattributed_json(const blocks::Unattributed& part) {
  return {{"object", part.object},
          {"reason", part.reason},
          {"samples", part.samples},
          {"weight", part.weight}};
}

Json run_json(const SuiteRun& run) {
  return {{"name", run.name},      {"knobs", run.knobs},     {"status", run.status},
          {"detail", run.detail},  {"samples", run.samples}, {"seconds", run.seconds},
          {"resumed", run.resumed}};
}

Json summary(const BlocksReport& report) {
  const blocks::Profile& profile = report.profile;
  return {{"schema", schema},       {"samples", profile.samples}, {"method", profile.method},
          {"event", profile.event}, {"cpus", profile.cpus},       {"notes", blocks_notes(report)}};
}

// Addresses are texts, since JavaScript's numbers have only 53 bits.
Json block_for_page(const blocks::Block& block) {
  Json json = block_json(block);
  json["address"] = fmt::format("{:#x}", block.address);
  json["source"] = source_words(block);
  json["mix"] = mix_words(block);
  json.erase("details");
  json["instructions"] = list(block.instructions, [](const blocks::BlockInstruction& one) -> Json {
    return {{"address", fmt::format("{:x}", one.address)},
            {"text", one.text},
            {"source", one.line > 0 ? fmt::format("{}:{}", file_name(one.file), one.line) : ""},
            {"samples", one.samples}};
  });
  return json;
}

}  // namespace

std::string blocks_json(const BlocksReport& report) {
  const blocks::Profile& profile = report.profile;
  Json json = summary(report);
  const blocks::Unattributed rest = all_unattributed(profile);
  json["blocks"] = list(profile.blocks, block_json);
  json["blocks"].push_back(block_json({.object = rest.object,
                                       .function = rest.object,
                                       .samples = rest.samples,
                                       .weight = rest.weight,
                                       .no_cycles = "these samples are in no block"}));
  json["functions"] = list(function_weights(profile), function_json);
  json["unattributed"] = list(profile.unattributed, unattributed_json);
  json["runs"] = list(report.runs, run_json);
  return base::to_text(json, 1) + "\n";
}

// report/page/types.d.ts describes the keys.
std::string blocks_html(const BlocksReport& report) {
  const blocks::Profile& profile = report.profile;
  Json json = summary(report);
  json["block_count"] = profile.blocks.size();
  json["unattributed_weight"] = all_unattributed(profile).weight;
  const auto fit = [&](const char* key, const char* name, const auto& rows, auto make,
                       size_t room) {
    Json kept = Json::array();
    for (size_t size = 0; const auto& row : rows) {
      Json one = make(row);
      size += bytes_in_page(one);
      if (size > room) break;
      kept.push_back(std::move(one));
    }
    if (kept.size() < rows.size()) {
      json["notes"].push_back(fmt::format(
          "To stay small, this page leaves out the last {} of {} {}. --json lists them.",
          rows.size() - kept.size(), rows.size(), name));
    }
    json[key] = std::move(kept);
  };
  constexpr size_t tenth = page_data_limit / 10;
  fit("runs", "runs", report.runs, run_json, tenth);
  fit("functions", "functions", function_weights(profile), function_json, tenth);
  fit("unattributed", "unattributed objects", profile.unattributed, unattributed_json, tenth);
  fit("blocks", "blocks by weight", profile.blocks, block_for_page, 6 * tenth);
  const std::string title = !report.runs.empty() ? "Blocks of a suite"
                            : profile.blocks.empty()
                                ? "Blocks"
                                : "Blocks: " + file_name(profile.blocks[0].object);
  return page(title, {{"blocks", std::move(json)}});
}

}  // namespace perfcast::report
