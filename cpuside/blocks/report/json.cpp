// docs/formats/json.md lists the keys. They are a promise to users' scripts: add, but never
// rename.

#include "cpuside/blocks/report/words.h"
#include "report/page.h"

namespace perfcast::blocks {

using namespace report;

// Each key is the name of its member. nlohmann's own macro does not take an ordered_json.
#define PERFCAST_KEYS(Type, ...)                                            \
  static void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) { \
    NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__)                      \
  }
static void to_json(Json& json, RunStatus status) { json = status_words(status); }
PERFCAST_KEYS(BlockInstruction, address, size, file, line, samples)
PERFCAST_KEYS(Caller, object, function, share)
PERFCAST_KEYS(Occurrence, run, object, function, address, weight)
PERFCAST_KEYS(FunctionWeight, object, function, weight, blocks)
PERFCAST_KEYS(Unattributed, object, reason, samples, weight)
PERFCAST_KEYS(SuiteRun, name, knobs, status, detail, samples, seconds, resumed)

namespace {

template <class Rows, class Make>
Json list(const Rows& rows, Make make) {
  Json json = Json::array();
  for (const auto& row : rows) json.push_back(make(row));
  return json;
}

Json block_json(const Block& block) {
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
          {"details", block.instructions},
          {"callers", block.callers},
          {"occurrences", block.occurrences}};
}

Json summary(const Result& result) {
  const Profile& profile = result.profile;
  return {{"schema", schema},       {"samples", profile.samples}, {"method", profile.method},
          {"event", profile.event}, {"cpus", profile.cpus},       {"notes", notes_of(result)}};
}

// Addresses are texts, since JavaScript's numbers have only 53 bits.
Json block_for_page(const Block& block) {
  Json json = block_json(block);
  json["address"] = fmt::format("{:#x}", block.address);
  json["source"] = source_words(block);
  json["mix"] = mix_words(block);
  json.erase("details");
  json["instructions"] = list(block.instructions, [](const BlockInstruction& one) -> Json {
    return {{"address", fmt::format("{:x}", one.address)},
            {"text", one.text},
            {"source", one.line > 0 ? fmt::format("{}:{}", file_name(one.file), one.line) : ""},
            {"samples", one.samples}};
  });
  return json;
}

}  // namespace

std::string json_of(const Result& result) {
  const Profile& profile = result.profile;
  Json json = summary(result);
  const Unattributed rest = all_unattributed(profile);
  json["blocks"] = list(profile.blocks, block_json);
  json["blocks"].push_back(block_json({.object = rest.object,
                                       .function = rest.object,
                                       .samples = rest.samples,
                                       .weight = rest.weight,
                                       .no_cycles = "these samples are in no block"}));
  json["functions"] = function_weights(profile);
  json["unattributed"] = profile.unattributed;
  json["runs"] = result.runs;
  return base::to_text(json, 1) + "\n";
}

std::span<const base::EmbeddedFile> page_script();

// page/types.d.ts describes the keys.
std::string page_of(const Result& result) {
  const Profile& profile = result.profile;
  Json json = summary(result);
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
  const auto as_is = [](const auto& row) { return Json(row); };
  constexpr size_t tenth = page_data_limit / 10;
  fit("runs", "runs", result.runs, as_is, tenth);
  fit("functions", "functions", function_weights(profile), as_is, tenth);
  fit("unattributed", "unattributed objects", profile.unattributed, as_is, tenth);
  fit("blocks", "blocks by weight", profile.blocks, block_for_page, 6 * tenth);
  json["subject"] = file_name(result.subject);
  return page("Blocks: " + file_name(result.subject), {{"blocks", std::move(json)}}, page_script());
}

}  // namespace perfcast::blocks
