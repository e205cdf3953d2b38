// docs/formats/json.md lists the keys. They are a promise to users' scripts: add, but never
// rename.

#include "cpuside/cache/report/report.h"
#include "report/cache_json.h"
#include "report/machine_json.h"

namespace perfcast::cache {
namespace {

using namespace report;

Json with_traffic(Json json, const sched::HostTraffic& traffic, const machines::Cpu& cpu) {
  json["loads"] = traffic.loads;
  json["stores"] = traffic.stores;
  for (size_t i = 0; i < cpu.levels.size(); ++i)
    json["levels"][cpu.levels[i].name] = level_json(traffic.levels[i]);
  json["false_sharing"] = traffic.false_sharing;
  json["dram"] = dram_json(traffic.dram);
  json["stall_seconds"] = traffic.stall_seconds;
  return json;
}

Json frame_json(const trace::HostFrame& frame) {
  return {{"file", frame.file}, {"line", frame.line}, {"function", frame.function}};
}

Json sites_json(const Breakdown& breakdown, const machines::Cpu& cpu) {
  Json sites = Json::array();
  for (const auto& [place, line] : breakdown.lines) {
    Json site = with_traffic({{"file", place.file},
                              {"line", place.line},
                              {"source", line.source},
                              {"function", line.function}},
                             line.traffic, cpu);
    for (const auto& [access, traffic] : line.accesses) {
      site["accesses"].push_back(
          with_traffic({{"text", access.first}, {"op", name_of(access.second)}}, traffic, cpu));
    }
    for (const auto& [frames, traffic] : line.inlined) {
      Json list = Json::array();
      for (const trace::HostFrame& frame : frames) list.push_back(frame_json(frame));
      site["inlined"].push_back(with_traffic({{"frames", list}}, traffic, cpu));
    }
    for (const auto& [frame, traffic] : line.callers)
      site["callers"].push_back(with_traffic(frame_json(frame), traffic, cpu));
    sites.push_back(std::move(site));
  }
  return sites;
}

Json result_json(Json head, const Breakdown& breakdown, const machines::Cpu& cpu) {
  Json json = with_traffic(std::move(head), breakdown.total, cpu);
  json["seconds"] = breakdown.work_seconds + breakdown.total.stall_seconds;
  json["machine"] = machine_json(cpu);
  json["notes"] = breakdown.notes;
  json["problems"] = breakdown.problems;
  for (const char* list : {"advice", "objects", "functions", "threads", "untraced"})
    json[list] = Json::array();
  for (const MergedFinding& kept : breakdown.advice)
    json["advice"].emplace_back(finding_json(kept.finding))["seconds_saved"] =
        kept.finding.saving.seconds;
  for (const auto& [object, traffic] : breakdown.objects) {
    json["objects"].push_back(with_traffic({{"name", object.name},
                                            {"kind", name_of(object.kind)},
                                            {"file", object.file},
                                            {"line", object.line},
                                            {"bytes", object.bytes}},
                                           traffic, cpu));
  }
  for (const auto& [name, file, traffic] : breakdown.functions)
    json["functions"].push_back(with_traffic({{"name", name}, {"file", file}}, traffic, cpu));
  for (const auto& [number, traffic] : breakdown.threads)
    json["threads"].push_back(with_traffic({{"thread", number}}, traffic, cpu));
  for (const auto& [file, line, function, reason] : breakdown.untraced) {
    json["untraced"].push_back(
        {{"file", file}, {"line", line}, {"function", function}, {"reason", reason}});
  }
  for (size_t i = 0; i < breakdown.reuse.size(); ++i)
    json["reuse"][cpu.levels[i].name] = reuse_json(breakdown.reuse[i], cpu.levels[i].line);
  json["sites"] = sites_json(breakdown, cpu);
  return json;
}

Json process_json(const ProcessResult& report, const machines::Cpu& cpu) {
  const trace::HostProcess& process = report.process;
  return result_json(
      {{"command", process.command}, {"rank", process.rank ? Json(*process.rank) : Json()}},
      Breakdown({&report, 1}, cpu), cpu);
}

}  // namespace

Json level_json(const sched::HostLevelCounts& level) {
  Json json = report::level_json(level);
  json["coherence"] = level.coherence;
  json["prefetches"] = level.prefetches;
  return json;
}

Json host_json(const Result& host) {
  if (host.processes.size() == 1) return process_json(host.processes[0], host.cpu);
  Json json = result_json(Json::object(), Breakdown(host), host.cpu);
  for (const ProcessResult& process : host.processes)
    json["processes"].push_back(process_json(process, host.cpu));
  return json;
}

}  // namespace perfcast::cache
