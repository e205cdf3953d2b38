// docs/formats/json.md lists the keys. They are a promise to users' scripts: add, but never rename.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "gpu/advice/helpers.h"
#include "gpu/report/app_time.h"
#include "gpu/report/breakdown.h"
#include "gpu/report/intervals.h"
#include "gpu/report/report.h"
#include "report/cache_json.h"
#include "report/machine_json.h"

namespace perfcast::gpu {
namespace {

using namespace report;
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

void add_counts(Json& json, const Counts& counts, const MachineResult& gpu) {
  for (const Space space :
       {Space::global, Space::local, Space::constant, Space::image, Space::private_memory}) {
    json[name_of(space)] = space_json(counts, space, gpu.counts_only);
  }
  if (gpu.counts_only) return;
  for (size_t i = 0; i < gpu.machine.levels.size(); ++i) {
    const cachesim::LevelCounts level =
        i < counts.all.levels.size() ? counts.all.levels[i] : cachesim::LevelCounts{};
    json["levels"][gpu.machine.levels[i].name] = level_json(level);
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

Json time_json(const Timing& timing) {
  Json json{{"seconds", timing.seconds}, {"limited_by", name_of(timing.limited_by)}};
  for (size_t i = 0; i < limiter_count; ++i) {
    const auto limiter = static_cast<Limiter>(i);
    json["breakdown"][name_of(limiter)] = timing.breakdown[i];
    if (limiter < Limiter::latency) json["busy"][name_of(limiter)] = timing.busy[i];
  }
  const std::optional<Limiter> unit = near_limit(timing);
  json["near_limit"] = unit ? Json(name_of(*unit)) : nullptr;
  json["lines"] = Json::array();
  for (const auto& [line, seconds] : timing.lines)
    json["lines"].push_back({{"file", line.file}, {"line", line.line}, {"seconds", seconds}});
  return json;
}

void add_simulation(Json& json, const LaunchResult& launch, const MachineResult& gpu,
                    bool profile) {
  const sched::Simulation& simulation = *launch.simulation;
  const sched::Occupancy& occupancy = simulation.occupancy;
  json["wasted_bytes"] = wasted_bytes(Breakdown(launch).total, gpu.machine);
  json["groups"] = simulation.groups;
  json["simulated_groups"] = simulation.simulated_groups;
  json["estimated"] = launch.is_estimated();
  if (launch.is_estimated()) json["loop_limit"] = simulation.estimate->loop_limit;
  json["occupancy"] = {{"groups_per_sm", occupancy.groups},
                       {"warps_per_sm", occupancy.groups * occupancy.warps_per_group},
                       {"limited_by", name_of(occupancy.limited_by)},
                       {"l1_bytes", occupancy.l1_bytes}};
  json["registers"] = occupancy.registers;
  json["spill_bytes"] = launch.timing->spill_bytes;
  json["instructions"] = std::llround(launch.timing->instructions);
  json["time"] = time_json(*launch.timing);
  json["time_bound"] = {{"seconds", simulation.bounds.at(0).seconds},
                        {"resource", name_of(simulation.bounds[0])}};
  for (const sched::Bound& bound : simulation.bounds)
    json["time_bound"]["resources"][name_of(bound)] = bound.seconds;
  for (size_t i = 0; i < simulation.reuse.size(); ++i) {
    json["reuse"][gpu.machine.levels[i].name] =
        reuse_json(simulation.reuse[i], gpu.machine.levels[i].line);
  }
  if (!profile) return;
  const sched::StageTimes& stages = simulation.stages;
  json["profile"] = {{"replay", stages.replay},
                     {"coalescing", stages.coalescing},
                     {"first_level", stages.first_level},
                     {"shared_levels", stages.shared_levels}};
}

Json launch_json(const LaunchResult& launch, const MachineResult& gpu, bool profile) {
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
  json["notes"] = notes_on(launch, gpu);
  json["advice"] = Json::array();
  for (const Finding& finding : launch.advice)
    json["advice"].emplace_back(finding_json(finding))["seconds_saved"] = finding.saving.seconds;
  const Breakdown breakdown(launch);
  std::optional<Intervals> intervals;
  if (launch.is_estimated()) intervals.emplace(launch);
  const auto add_part = [&](Json& entry,
                            const std::function<const Counts&(const Breakdown&)>& part) {
    add_counts(entry, part(breakdown), gpu);
    if (!intervals) return;
    entry["intervals"] = intervals->json([&](const Breakdown& other) {
      Json counts;
      add_counts(counts, part(other), gpu);
      return counts;
    });
  };
  if (launch.simulation) {
    add_part(json, &Breakdown::total);
    if (intervals) {
      json["intervals"]["traffic"] = intervals->traffic(gpu.machine);
      json["intervals"]["time"]["seconds"] = intervals->time(gpu.machine);
      json["intervals"]["time_bound"]["seconds"] = intervals->time_bound(gpu.machine);
    }
    json["arithmetic"] = {{"single", replayed.arithmetic.single_ops},
                          {"double", replayed.arithmetic.double_ops}};
    if (!gpu.counts_only) add_simulation(json, launch, gpu, profile);
  }
  json["buffers"] = Json::array();
  for (const auto& [region, counts] : breakdown.regions) {
    Json buffer{{"name", replayed.kernel.regions[region].name},
                {"bytes", replayed.layout.regions[region].size}};
    add_part(buffer, [&](const Breakdown& all) -> auto& { return all.regions.at(region); });
    json["buffers"].push_back(std::move(buffer));
  }
  json["sites"] = Json::array();
  for (const auto& [line, counts] : breakdown.lines) {
    Json site{{"file", line.file}, {"line", line.line}, {"source", source_text(replayed, line)}};
    add_part(site, [&](const Breakdown& all) -> auto& { return all.lines.at(line).counts; });
    if (launch.timing) site["seconds"] = launch.timing->seconds_at(line);
    json["sites"].push_back(std::move(site));
  }
  return json;
}

Json app_json(const MachineResult& gpu, const Result& result) {
  const AppTime app = app_time(gpu, result);
  const double error = gpu.machine.speeds.error_percent;
  Json json{{"seconds", app.seconds()},
            {"kernel_seconds", app.kernel_seconds},
            {"transfer_seconds", app.transfer_seconds},
            {"launches_left_out", app.launches_left_out},
            {"expected_error", error > 0 ? Json(error / 100) : Json()},
            {"kernels", Json::array()},
            {"transfers", Json::array()}};
  for (const AppPart& part : app.parts) {
    Json entry = part.is_kernel
                     ? Json{{"kernel", part.name}, {"launches", part.count}}
                     : Json{{"kind", part.name}, {"count", part.count}, {"bytes", part.bytes}};
    entry.update(Json{{"seconds", part.seconds}, {"limited_by", part.limited_by}});
    if (part.program != 0) entry["program"] = part.program;
    json[part.is_kernel ? "kernels" : "transfers"].push_back(std::move(entry));
  }
  return json;
}

void add_settings(Json& json, const MachineResult& gpu, const Result& result) {
  json["tolerance"] = result.request.tolerance;
  json["replay_device"] = fmt::to_string(fmt::join(result.replay_devices, ", "));
  if (gpu.counts_only) return;
  json["machine"] = machine_json(gpu.machine);
  json["order"] = sched::order_names[static_cast<size_t>(gpu.options.order)];
  json["seed"] = gpu.options.seed;
  json["registers"] = gpu.options.registers != 0 ? Json(gpu.options.registers) : Json();
  json["registers_estimated"] = gpu.options.registers == 0;
  json["time"] = app_json(gpu, result);
  const RankedAdvice advice = rank_advice(gpu, result);
  json["time"]["rebuild_seconds"] = advice.rebuild_seconds;
  json["advice"] = advice_json(advice, gpu);
  json["remarks"] = advice.remarks;
  json["warm"] = gpu.options.warm;
}

}  // namespace

void add_launches(Json& json, const Result& result, const MachineResult* gpu) {
  if (gpu != nullptr) add_settings(json, *gpu, result);
  json["notes"] = gpu != nullptr ? notes_on(*gpu, result) : input_notes_on(result);
  json["problems"] = problems_of(result.damage, result.unrepresented);
  json["launches"] = Json::array();
  for (size_t i = 0; gpu != nullptr && i < gpu->launches.size(); ++i)
    json["launches"].push_back(launch_json(gpu->launches[i], *gpu, result.request.profile));
}

void add_totals(Json& json, const Result& result) {
  json["launch_totals"] = Json::array();
  for (const trace::LaunchTotal& total : result.launch_totals) {
    Json entry{{"kernel", total.kernel},
               {"launches", total.launches},
               {"timed", total.timed},
               {"seconds", total.seconds}};
    add_range(entry, total.range);
    json["launch_totals"].push_back(std::move(entry));
  }
  json["unrepresented"] = Json::array();
  for (const trace::Unrepresented& left : result.unrepresented) {
    constexpr std::array reasons{"not chosen", "not recorded", "slower", "faster"};
    json["unrepresented"].push_back({{"kernel", left.kernel},
                                     {"launches", left.launches},
                                     {"reason", reasons.at(static_cast<size_t>(left.reason))}});
  }
  json["event_totals"] = Json::object();
  for (const trace::EventTotal& total : result.event_totals) {
    json["event_totals"][name_of(total.kind)] = {{"count", total.count},
                                                 {"bytes", total.bytes},
                                                 {"timed", total.timed},
                                                 {"seconds", total.seconds}};
  }
}

}  // namespace perfcast::gpu
