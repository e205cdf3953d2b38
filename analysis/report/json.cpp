// docs/reports.md lists the keys. They are a promise to users' scripts: add, but never rename.

#include "analysis/report/json.h"

#include "report/machine_json.h"
#include "gpu/report/breakdown.h"

namespace perfcast::report {
namespace {

using trace::Op;
using trace::Space;

Json space_json(const Counts& counts, Space space, bool counts_only) {
  Json json = Json::object();
  const auto add = [&](const std::string& suffix, uint64_t sched::Traffic::* figure) {
    for (const Op op : {Op::load, Op::store, Op::atomic}) {
      if (op == Op::atomic && space != Space::global && space != Space::local) continue;
      json[name_of(op) + suffix] = counts.of(space, op).*figure;
    }
  };
  add("s", &sched::Traffic::accesses);
  if (counts_only) return json;
  add("_requests", &sched::Traffic::requests);
  if (space == Space::constant || space == Space::private_memory) return json;
  const std::string unit = space == Space::local ? "_wavefronts" : "_sectors";
  add(unit, &sched::Traffic::transactions);
  add("_ideal" + unit, &sched::Traffic::ideal);
  return json;
}

void add_counts(Json& json, const Counts& counts, const Report& report) {
  for (const Space space :
       {Space::global, Space::local, Space::constant, Space::image, Space::private_memory}) {
    json[name_of(space)] = space_json(counts, space, report.counts_only);
  }
  if (report.counts_only) return;
  for (size_t i = 0; i < report.machine.levels.size(); ++i) {
    const cachesim::LevelCounts level =
        i < counts.all.levels.size() ? counts.all.levels[i] : cachesim::LevelCounts{};
    json["levels"][report.machine.levels[i].name] = level_json(level);
  }
  json["dram"] = dram_json(counts.all.dram);
}

void add_range(Json& json, const trace::Range& range) {
  const auto axes = [&](const trace::Index3& size) {
    return std::vector(size.begin(), size.begin() + std::clamp(range.dimensions, 1U, 3U));
  };
  json["global_size"] = axes(range.global);
  json["local_size"] = range.local[0] == 0 ? Json() : Json(axes(range.local));
  json["global_offset"] = axes(range.offset);
}

void add_simulation(Json& json, const LaunchReport& launch, const Report& report) {
  const sched::Simulation& simulation = *launch.simulation;
  const sched::Occupancy& occupancy = simulation.occupancy;
  json["wasted_bytes"] = wasted_bytes(Breakdown(launch).total, report.machine);
  json["groups"] = simulation.groups;
  json["simulated_groups"] = simulation.simulated_groups;
  json["estimated"] = simulation.simulated_groups < simulation.groups;
  json["occupancy"] = {{"groups_per_sm", occupancy.groups},
                       {"warps_per_sm", occupancy.groups * occupancy.warps_per_group},
                       {"limited_by", occupancy.limited_by},
                       {"l1_bytes", occupancy.l1_bytes}};
  json["time_bound"] = {{"seconds", simulation.bounds.at(0).seconds},
                        {"resource", simulation.bounds[0].resource}};
  for (const sched::Bound& bound : simulation.bounds)
    json["time_bound"]["resources"][bound.resource] = bound.seconds;
  for (size_t i = 0; i < simulation.reuse.size(); ++i) {
    json["reuse"][report.machine.levels[i].name] =
        reuse_json(simulation.reuse[i], report.machine.levels[i].line);
  }
  if (!report.profile) return;
  const sched::StageTimes& stages = simulation.stages;
  json["profile"] = {{"replay", stages.replay},
                     {"coalescing", stages.coalescing},
                     {"first_level", stages.first_level},
                     {"shared_levels", stages.shared_levels}};
}

Json launch_json(const LaunchReport& launch, const Report& report) {
  const trace::ReplayedLaunch& replayed = launch.launch;
  Json json{{"number", replayed.number},
            {"kernel", replayed.kernel.name},
            {"status", name_of(replayed.verdict.status)},
            {"reason", replayed.verdict.reason},
            {"largest_error", replayed.verdict.largest_error},
            {"device", replayed.device.name}};
  add_range(json, replayed.layout.range);
  json["stands_for"] = replayed.stands_for;
  json["stands_for_approximately"] =
      replayed.stands_for > 1 && trace::Workload::unpack(replayed.workload).approximate;
  json["local_size_assumed"] = replayed.local_size_assumed;
  if (replayed.seconds) json["measured_seconds"] = *replayed.seconds;
  if (launch.replay_seconds) json["replay_seconds"] = *launch.replay_seconds;
  json["notes"] = notes_on(launch, report);
  json["advice"] = Json::array();
  for (const advice::Finding& finding : launch.advice)
    json["advice"].push_back(finding_json(finding));
  const Breakdown breakdown(launch);
  if (launch.simulation) {
    add_counts(json, breakdown.total, report);
    json["arithmetic"] = {{"single", replayed.arithmetic.single_ops},
                          {"double", replayed.arithmetic.double_ops}};
    if (!report.counts_only) add_simulation(json, launch, report);
  }
  json["buffers"] = Json::array();
  for (const auto& [region, counts] : breakdown.regions) {
    Json buffer{{"name", replayed.kernel.regions[region].name},
                {"bytes", replayed.layout.regions[region].size}};
    add_counts(buffer, counts, report);
    json["buffers"].push_back(std::move(buffer));
  }
  json["sites"] = Json::array();
  for (const auto& [line, counts] : breakdown.lines) {
    Json site{{"file", line.file}, {"line", line.line}, {"source", source_text(replayed, line)}};
    add_counts(site, counts.counts, report);
    json["sites"].push_back(std::move(site));
  }
  return json;
}

void add_settings(Json& json, const Report& report) {
  if (!report.has_kernels) {
    json["machine"] = machine_json(report.host->cpu);
    json["seed"] = report.options.seed;
    return;
  }
  json["tolerance"] = report.tolerance;
  json["replay_device"] = report.replay_device;
  if (report.counts_only) return;
  json["machine"] = machine_json(report.machine);
  json["order"] = sched::order_names[static_cast<size_t>(report.options.order)];
  json["seed"] = report.options.seed;
  json["registers"] = report.options.registers;
  json["warm"] = report.options.warm;
}

Json document(const Report& report) {
  Json json{{"schema", schema}};
  add_settings(json, report);
  json["notes"] = notes_on(report);
  json["problems"] = report.problems;
  json["launches"] = Json::array();
  for (const LaunchReport& launch : report.launches)
    json["launches"].push_back(launch_json(launch, report));
  if (report.host) json["host"] = host_json(*report.host);
  json["launch_totals"] = Json::array();
  for (const trace::LaunchTotal& total : report.launch_totals) {
    Json entry{{"kernel", total.kernel},
               {"launches", total.launches},
               {"timed", total.timed},
               {"seconds", total.seconds}};
    add_range(entry, total.range);
    json["launch_totals"].push_back(std::move(entry));
  }
  json["unrepresented"] = Json::array();
  for (const trace::Unrepresented& left : report.unrepresented) {
    constexpr std::array reasons{"not chosen", "not recorded", "slower", "faster"};
    json["unrepresented"].push_back({{"kernel", left.kernel},
                                     {"launches", left.launches},
                                     {"reason", reasons.at(static_cast<size_t>(left.reason))}});
  }
  json["event_totals"] = Json::object();
  for (const trace::EventTotal& total : report.event_totals) {
    json["event_totals"][name_of(total.kind)] = {{"count", total.count},
                                                 {"bytes", total.bytes},
                                                 {"timed", total.timed},
                                                 {"seconds", total.seconds}};
  }
  return json;
}

}  // namespace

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

Json finding_json(const advice::Finding& finding) {
  return {{"rule", finding.rule},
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

Json report_document(std::span<const Report> reports) {
  if (reports.size() == 1) return document(reports[0]);
  Json json{{"schema", schema}};
  for (const Report& report : reports) json["results"].push_back(document(report));
  return json;
}

std::string report_json(std::span<const Report> reports) {
  return base::to_text(report_document(reports), 1) + "\n";
}

}  // namespace perfcast::report
