#include "report/cache_json.h"

#include "report/cache_text.h"

namespace perfcast::report {

Json level_json(const cachesim::LevelCounts& level) {
  return {{"read_hits", level.read_hits},     {"read_misses", level.read_misses},
          {"write_hits", level.write_hits},   {"write_misses", level.write_misses},
          {"write_backs", level.write_backs}, {"cold", level.cold},
          {"capacity", level.capacity},       {"conflict", level.conflict},
          {"in_flight", level.in_flight}};
}

Json dram_json(const cachesim::DramCounts& dram) {
  return {{"read_bytes", dram.read_bytes}, {"write_bytes", dram.write_bytes}};
}

Json reuse_json(const cachesim::ReuseHistogram& histogram, uint32_t line) {
  const std::vector<uint64_t> misses = misses_by_size(histogram);
  Json json{{"bins", Json::array()}, {"beyond", histogram.beyond}};
  for (size_t bin = 0; bin < misses.size(); ++bin) {
    const uint64_t limit = cachesim::ReuseHistogram::limit(bin);
    json["bins"].push_back({{"lines", limit},
                            {"bytes", limit * line},
                            {"reads", histogram.reads[bin]},
                            {"misses", misses[bin]}});
  }
  return json;
}

Json reuse_columns(const Json& histogram) {
  Json columns{{"bytes", Json::array()}, {"reads", Json::array()}, {"misses", Json::array()}};
  for (const Json& bin : histogram["bins"]) {
    for (const char* key : {"bytes", "reads", "misses"}) columns[key].push_back(bin[key]);
  }
  columns["beyond"] = histogram["beyond"];
  return columns;
}

Json finding_json(const Finding& finding) {
  return {{"rule", finding.rule->name},
          {"file", finding.file},
          {"line", finding.line},
          {"message", finding.message()},
          {"buffer", finding.buffer},
          {"evidence", finding.evidence},
          {"change", finding.change},
          {"saving",
           {{"amount", finding.saving.amount},
            {"unit", finding.saving.unit},
            {"bytes", finding.saving.bytes}}}};
}

}  // namespace perfcast::report
