// The app moves bytes between host and device that are there already, or that nothing uses. The
// event log is followed with what is known of each buffer's content; whatever may have changed a
// buffer makes that unknown.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "advice/rules.h"
#include "base/text.h"

namespace perfcast::advice {
namespace {

using trace::Event;

struct Span {
  uint32_t process;
  uint64_t address;
  uint64_t size;

  bool overlaps(const Span& other) const {
    return process == other.process && address < other.address + other.size &&
           other.address < address + size;
  }
  auto operator<=>(const Span&) const = default;
};

enum class Waste : uint8_t { same_upload, new_copy, round_trip, overwritten, same_download };

struct Wording {
  const char* evidence;
  const char* change;
};
constexpr std::array<Wording, 5> wordings{
    {{"uploads to {} the bytes that it holds already", "Upload them once, before the loop."},
     {"uploads the bytes of {} again, into a new buffer",
      "Create the buffer once, and keep it for the later launches."},
     {"reads {} back and uploads it again unchanged",
      "Leave it on the device between launches, and read it only when the host needs it."},
     {"uploads {} and overwrites it before any kernel runs", "Drop the first upload."},
     {"reads {} back when nothing has changed it since the last time",
      "Read it once, and keep the host's copy."}}};

// The buffers that a kernel's recorded launches write. Empty if others may be written too.
using Writes = std::optional<std::set<Span>>;

std::set<Span> written_by(const trace::Launch& recorded, const SimulatedLaunch* simulated) {
  std::set<Span> written;
  for (const trace::Memory& memory : recorded.memories) {
    const Span span{recorded.process, memory.address, memory.size};
    bool writes = simulated == nullptr || memory.before != memory.after;
    for (size_t port = 0; !writes && port < simulated->simulation.ports.size(); ++port) {
      const auto [site, region] = simulated->launch.kernel.ports[port];
      const trace::Placement& placement = simulated->launch.layout.regions[region];
      writes = simulated->launch.kernel.sites[site].op != trace::Op::load &&
               simulated->launch.kernel.sites[site].is_access() &&
               simulated->launch.kernel.regions[region].argument >= 0 &&
               simulated->launch.kernel.regions[region].space != trace::Space::local &&
               span.overlaps({recorded.process, placement.address, placement.size});
    }
    if (writes) written.insert(span);
  }
  return written;
}

class Log {
 public:
  Log(const trace::Recording& recording, const std::vector<SimulatedLaunch>& launches) {
    for (size_t i = 0; i < recording.launches.size(); ++i) {
      const trace::Launch& launch = recording.launches[i];
      const auto simulated =
          std::ranges::find(launches, i + 1, [](auto& l) { return l.launch.number; });
      const std::set<Span> written =
          written_by(launch, simulated == launches.end() ? nullptr : &*simulated);
      Writes& writes = writes_.try_emplace({launch.process, launch.kernel}, written).first->second;
      if (writes != written || !launch.not_replayable.empty()) writes.reset();
      recorded_[{launch.process, launch.start}] = &launch;
      for (const trace::Memory& memory : launch.memories) {
        const Span span{launch.process, memory.address, memory.size};
        if (!written.contains(span)) inputs_.try_emplace({launch.process, memory.before}, span);
      }
    }
    for (const Event& event : recording.events) follow(event);
    for (const auto& [span, trips] : unchecked_trips_) {
      if (wasted.contains({span, Waste::round_trip}) && !changed_by_host_.contains(span))
        wasted[{span, Waste::round_trip}] += trips;
    }
    // A second copy is as likely to be a second, unrelated use.
    std::erase_if(wasted, [](const auto& entry) {
      return entry.first.second == Waste::new_copy && entry.second < 2;
    });
  }

  std::map<std::pair<Span, Waste>, uint64_t> wasted;  // transfers
  uint64_t moved = 0;                                 // bytes, in all
  bool has_counted_launches = false;

 private:
  struct State {
    trace::BlobId content;  // empty if unknown
    bool uploaded = false;  // and not used since
    bool downloaded = false;
  };

  void forget(const Span& changed) {
    std::erase_if(states_, [&](const auto& entry) { return entry.first.overlaps(changed); });
  }
  void use_all() {
    for (auto& [span, state] : states_) state.uploaded = false;
  }

  void upload(const Span& span, const trace::BlobId& content) {
    const bool is_new = uploaded_.insert(span).second;
    const State state = states_[span];
    const auto input = inputs_.find({span.process, content});
    if (!content.empty() && content == state.content) {
      ++wasted[{span, state.downloaded ? Waste::round_trip : Waste::same_upload}];
    } else if (state.uploaded) {
      ++wasted[{span, Waste::overwritten}];
    } else if (state.downloaded && (content.empty() || state.content.empty())) {
      ++unchecked_trips_[span];
    } else if (state.downloaded) {
      changed_by_host_.insert(span);
    } else if (is_new && input != inputs_.end() && input->second.address < span.address) {
      ++wasted[{input->second, Waste::new_copy}];
    }
    forget(span);
    states_[span] = {content, true};
  }

  void launch(const Event& event) {
    use_all();
    const auto writes = writes_.find({event.process, event.kernel});
    if (writes == writes_.end() || !writes->second) {
      forget({event.process, 0, UINT64_MAX});
    } else {
      for (const Span& span : *writes->second) forget(span);
    }
    const auto recorded = recorded_.find({event.process, event.start});
    has_counted_launches |= recorded == recorded_.end();
    if (recorded == recorded_.end()) return;
    for (const trace::Memory& memory : recorded->second->memories)
      states_[{event.process, memory.address, memory.size}].content = memory.after;
  }

  void follow(const Event& event) {
    const Span span{event.process, event.address, event.size};
    if (event.kind == Event::Kind::write) {
      moved += event.size;
      upload(span, event.content);
    } else if (event.kind == Event::Kind::read) {
      moved += event.size;
      use_all();
      if (std::exchange(states_[span].downloaded, true)) ++wasted[{span, Waste::same_download}];
    } else if (event.kind == Event::Kind::launch) {
      launch(event);
    } else if (event.kind != Event::Kind::build && event.kind != Event::Kind::create) {
      use_all();
      forget(span);
    }
  }

  std::map<std::pair<uint32_t, std::string>, Writes> writes_;
  std::map<std::pair<uint32_t, double>, const trace::Launch*> recorded_;
  std::map<std::pair<uint32_t, trace::BlobId>, Span> inputs_;  // that kernels only read
  std::map<Span, State> states_;
  std::set<Span> uploaded_;
  std::map<Span, uint64_t> unchecked_trips_;
  std::set<Span> changed_by_host_;
};

// Adds the finding at the first line that uses the span, if a simulated launch has one.
void attach(Finding finding, const Span& span, const trace::Recording& recording,
            const std::vector<SimulatedLaunch>& launches) {
  for (const auto& [launch, simulation, findings] : launches) {
    const uint32_t process = recording.launches[launch.number - 1].process;
    for (size_t port = 0; port < simulation.ports.size(); ++port) {
      const auto [site, number] = launch.kernel.ports[port];
      const trace::Region& region = launch.kernel.regions[number];
      const trace::Placement& placement = launch.layout.regions[number];
      if (simulation.ports[port].accesses == 0 || region.argument < 0 ||
          region.space == trace::Space::local || region.space == trace::Space::own ||
          !span.overlaps({process, placement.address, placement.size}))
        continue;
      finding.file = launch.kernel.sites[site].file;
      finding.line = launch.kernel.sites[site].line;
      finding.buffer = region.name;
      finding.evidence = fmt::format(fmt::runtime(finding.evidence), ticked(region.name));
      findings.push_back(std::move(finding));
      rank(findings);
      return;
    }
  }
}

}  // namespace

void needless_transfers(const trace::Recording& recording,
                        const std::vector<SimulatedLaunch>& launches) {
  constexpr uint64_t least_bytes = 4096;
  const Log log(recording, launches);
  for (const auto& [what, transfers] : log.wasted) {
    const auto& [span, waste] = what;
    const uint64_t bytes = transfers * span.size;
    if (bytes < least_bytes || 20 * bytes < log.moved) continue;
    const Wording& wording = wordings[static_cast<size_t>(waste)];
    const std::string evidence = fmt::format(
        "{} time{}{}, the app {} ({} each).{}", base::with_commas(transfers),
        transfers == 1 ? "" : "s", recording.unlogged_events > 0 ? " before the log was full" : "",
        wording.evidence, base::format_bytes(span.size),
        log.has_counted_launches
            ? " Launches that were only counted are taken to behave as the recorded ones do."
            : "");
    attach({.rule = "needless-transfer",
            .evidence = evidence,
            .change = wording.change,
            .saving = {bytes, "bytes", bytes}},
           span, recording, launches);
  }
}

}  // namespace perfcast::advice
