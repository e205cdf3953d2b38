#include "trace/recording/history.h"

#include <algorithm>
#include <span>

namespace perfcast::trace {
namespace {

constexpr uint64_t unknown = UINT64_MAX;
constexpr uint64_t beyond_any_cache = uint64_t{1} << 30;

// A union of ranges of addresses.
class RangeSet {
 public:
  void add(uint64_t begin, uint64_t size) {
    if (size == 0) return;
    uint64_t end = begin + size;
    auto range = begins_.lower_bound(begin);
    if (range != begins_.end() && range->second <= begin && range->first >= end) return;
    for (; range != begins_.end() && range->second <= end; range = begins_.erase(range)) {
      begin = std::min(begin, range->second);
      end = std::max(end, range->first);
      size_ -= range->first - range->second;
    }
    begins_[end] = begin;
    size_ += end - begin;
  }
  uint64_t size() const { return size_; }

 private:
  std::map<uint64_t, uint64_t> begins_;  // by end
  uint64_t size_ = 0;
};

// The first of the events is the launch's own.
uint64_t footprint(std::span<const Event* const> events, bool complete) {
  const Event& first = *events[0];
  RangeSet used;
  for (const Event* event : events) {
    if (event->kind == Event::Kind::launch) {
      if (event->arguments.empty()) return unknown;
      if (event != &first && event->kernel == first.kernel && event->arguments == first.arguments)
        return used.size();
      for (size_t i = 0; i < event->arguments.size(); i += 2)
        used.add(event->arguments[i], event->arguments[i + 1]);
    } else if (event->kind != Event::Kind::create) {
      used.add(event->address, std::max(event->size, event->span));
      if (event->source != 0) used.add(event->source, event->size);
    }
    if (used.size() > beyond_any_cache) return unknown;
  }
  return complete ? used.size() : unknown;
}

}  // namespace

std::map<uint32_t, History> histories_of(const Recording& recording) {
  std::map<uint32_t, History> histories;
  for (const Event& event : recording.events) histories[event.process].events.push_back(&event);
  for (auto& [process, history] : histories) {
    std::vector<const Event*>& events = history.events;
    std::ranges::sort(events, {}, &Event::number);
    size_t sound = 0;
    while (sound < events.size() && events[sound]->number == sound + 1 && !events[sound]->unordered)
      ++sound;
    history.complete =
        sound == events.size() && recording.unlogged_events == 0 && recording.problems.empty();
    events.resize(sound);
  }
  return histories;
}

std::vector<uint64_t> footprints_of(const Recording& recording) {
  const std::map<uint32_t, History> histories = histories_of(recording);
  // A launch is matched to its event by their start times, which are exactly equal.
  std::map<std::pair<uint32_t, double>, size_t> places;
  for (const auto& [process, history] : histories) {
    for (size_t i = 0; i < history.events.size(); ++i) {
      if (history.events[i]->kind == Event::Kind::launch)
        places[{process, history.events[i]->start}] = i;
    }
  }
  const auto created =
      std::ranges::find(recording.event_totals, Event::Kind::create, &EventTotal::kind);
  const uint64_t all = created != recording.event_totals.end() ? created->bytes : unknown;
  std::vector<uint64_t> footprints;
  for (const Launch& launch : recording.launches) {
    uint64_t& bytes = footprints.emplace_back(all);
    const auto place = places.find({launch.process, launch.start});
    if (place == places.end()) continue;
    const History& history = histories.at(launch.process);
    bytes = std::min(all,
                     footprint(std::span(history.events).subspan(place->second), history.complete));
  }
  return footprints;
}

}  // namespace perfcast::trace
