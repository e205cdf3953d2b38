// The event log in Chrome's trace-event format, with a track for each process and kind.
//
// The log says when a command was enqueued and how long it ran, but not when it began. So each
// process's commands are laid out as one in-order queue would run them.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/exports/exports.h"
#include "base/text.h"
#include "gpu/report/breakdown.h"
#include "gpu/report/notes.h"
#include "report/json.h"

namespace perfcast::analysis {
namespace {

using namespace report;
using fmt::format;
using gpu::name_of;
using Kind = trace::Event::Kind;

constexpr int notes_pid = 1;

double nanoseconds(double seconds) { return std::round(seconds * 1e9); }

Json name_event(const char* what, size_t pid, size_t tid, const std::string& name) {
  return {{"ph", "M"}, {"name", what}, {"pid", pid}, {"tid", tid}, {"args", {{"name", name}}}};
}

Json arguments_of(const trace::Event& event) {
  Json json = Json::object();
  if (event.kind != Kind::build && event.kind != Kind::launch) {
    json["bytes"] = event.size;
    json["address"] = format("{:#x}", event.address);
  }
  if (event.kind == Kind::copy) json["source"] = format("{:#x}", event.source);
  return json;
}

// In nanoseconds from the earliest. A process's clock starts when its first event is logged, which
// for a build is at its end: such a build is moved back, to end where the next event starts.
std::vector<double> starts_of(const std::vector<trace::Event>& events) {
  std::vector<double> starts;
  std::map<uint32_t, std::vector<size_t>> by_process;
  for (const trace::Event& event : events) {
    by_process[event.process].push_back(starts.size());
    starts.push_back(nanoseconds(event.start));
  }
  double earliest = 0;
  for (const auto& [process, own] : by_process) {
    const trace::Event& first = events[own[0]];
    if (first.kind != Kind::build || own.size() < 2) continue;
    double& start = starts[own[0]];
    start = std::min(start, starts[own[1]] - nanoseconds(first.seconds.value_or(0)));
    earliest = std::min(earliest, start);
  }
  for (double& start : starts) start -= earliest;
  return starts;
}

class Timeline {
 public:
  Timeline(const gpu::Result& result, const gpu::MachineResult& gpu) : gpu_(gpu) {
    for (const gpu::LaunchResult& launch : gpu_.launches) {
      if (launch.enqueued) analysed_[{*launch.enqueued, launch.launch.kernel.name}] = &launch;
    }
    const std::vector<double> starts = starts_of(result.events);
    for (size_t i = 0; i < starts.size(); ++i) add(result.events[i], starts[i]);
  }

  std::vector<Json> events;

 private:
  struct Track {
    Kind kind;
    double busy_until = 0;
  };
  struct Process {
    size_t pid = 0;
    double queue_busy_until = 0;
    std::vector<Track> tracks;
  };

  Process& process_of(const trace::Event& event) {
    const auto [entry, added] =
        processes_.try_emplace(event.process, Process{notes_pid + 1 + processes_.size()});
    if (added) {
      events.push_back(name_event("process_name", entry->second.pid, 0,
                                  format("app process {}", processes_.size())));
    }
    return entry->second;
  }

  // Threads can build at the same time, and slices on one track must not overlap.
  size_t track_for(Process& process, Kind kind, double begin, double end) {
    std::vector<Track>& tracks = process.tracks;
    const size_t index =
        std::ranges::find_if(
            tracks,
            [&](const Track& track) { return track.kind == kind && track.busy_until <= begin; }) -
        tracks.begin();
    if (index == tracks.size()) {
      tracks.push_back({kind});
      events.push_back(name_event("thread_name", process.pid, index + 1, name_of(kind)));
    }
    tracks[index].busy_until = end;
    return index + 1;
  }

  void add(const trace::Event& event, double begin) {
    Process& process = process_of(event);
    Json arguments = arguments_of(event);
    const double duration = nanoseconds(event.seconds.value_or(0));
    if (event.kind != Kind::create && event.kind != Kind::build) {
      arguments["enqueued_us"] = begin / 1e3;
      begin = std::max(begin, process.queue_busy_until);
      process.queue_busy_until = begin + duration;
    }
    std::string name = name_of(event.kind);
    if (event.kind == Kind::launch) {
      name = event.kernel;
      arguments["status"] = "not analysed";
      if (const auto found = analysed_.find({event.start, name}); found != analysed_.end()) {
        const gpu::LaunchResult& launch = *found->second;
        arguments["launch"] = launch.launch.number;
        arguments["status"] = name_of(launch.launch.verdict.status);
        arguments["estimated"] = launch.is_estimated();
        arguments["notes"] = caveats_on(launch, gpu_);
      }
    } else if (event.kind != Kind::build) {
      name += " " + base::format_bytes(event.size);
    }
    Json json{{"ph", event.seconds ? "X" : "i"},
              {"name", name},
              {"cat", name_of(event.kind)},
              {"pid", process.pid},
              {"tid", track_for(process, event.kind, begin, begin + duration)},
              {"ts", begin / 1e3},
              {"args", arguments}};
    if (event.seconds) json["dur"] = duration / 1e3;
    events.push_back(std::move(json));
  }

  const gpu::MachineResult& gpu_;
  std::map<std::pair<double, std::string>, const gpu::LaunchResult*> analysed_;
  std::map<uint32_t, Process> processes_;
};

std::vector<std::string> timeline_notes(const gpu::Result& result, const gpu::MachineResult& gpu) {
  std::vector<std::string> notes{
      result.events.empty() && result.gpus.empty()
          ? "There are no events. A timeline shows OpenCL's commands, and host code is not timed."
      : result.events.empty()
          ? "There are no events. A trace file holds none; use the recording that it came from."
          : "Durations are measured; the starts of launches and transfers are not. Each is drawn "
            "when it was enqueued, or when its process's previous command ends if that is later, "
            "as in one in-order queue. A command that was not timed is an instant."};
  if (result.unlogged_events > 0) {
    notes.push_back(format("The event log was capped: {} later events are missing.",
                           base::with_commas(result.unlogged_events)));
  }
  std::ranges::move(input_notes_on(result), std::back_inserter(notes));
  for (const gpu::LaunchResult& launch : gpu.launches) {
    if (launch.launch.verdict.status != trace::Status::verified || launch.is_estimated()) {
      notes.push_back(format("{} [{}]: {}", launch.launch.kernel.name, launch_tag(launch),
                             caveats_on(launch, gpu)));
    }
  }
  return notes;
}

}  // namespace

std::string report_timeline(const Result& analysis) {
  const gpu::Result& result = analysis.kernels;
  const gpu::MachineResult gpu = result.gpus.empty() ? gpu::MachineResult() : result.gpus[0];
  const std::vector<std::string> notes = timeline_notes(result, gpu);
  // Viewers hide `otherData`, so each note is also the name of a track.
  Json events = Json::array({name_event("process_name", notes_pid, 0, "perfcast's notes")});
  for (size_t tid = 1; tid <= notes.size(); ++tid) {
    const std::string& note = notes[tid - 1];
    events.push_back(name_event("thread_name", notes_pid, tid, note));
    events.push_back({{"ph", "i"},
                      {"name", note},
                      {"cat", "note"},
                      {"pid", notes_pid},
                      {"tid", tid},
                      {"ts", 0}});
  }
  Timeline timeline(result, gpu);
  for (Json& event : timeline.events) events.push_back(std::move(event));
  return base::to_text(
             Json{{"schema", schema},
                  {"otherData", {{"notes", notes}, {"unlogged_events", result.unlogged_events}}},
                  {"traceEvents", std::move(events)}}) +
         "\n";
}

}  // namespace perfcast::analysis
