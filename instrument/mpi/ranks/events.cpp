// Turns the running rank's counts and calls into its trace, and times the measured ranks.

#include <atomic>
#include <cstring>
#include <set>
#include <thread>
#include <utility>

#include "instrument/mpi/ranks/world.h"
#include "instrument/mpi/site.h"

using perfcast::instrument::most_regions;

extern "C" {
const char* perfcast_mpi_site = nullptr;
uint64_t perfcast_counts[most_regions];
uint8_t perfcast_marks[most_regions / perfcast::instrument::regions_per_mark];
volatile uint32_t perfcast_region = most_regions;
}

namespace perfcast::instrument {
namespace {

using Clock = std::chrono::steady_clock;

// What a rank has run since its last event. A test that fails leaves no event.
std::vector<std::vector<Trace::Work>> pending;
std::unordered_map<std::string, uint32_t> segment_ids;
Clock::time_point resumed;
std::atomic<bool> is_timed;
std::atomic<bool> is_sampling;
std::thread* sampler = nullptr;

uint16_t site_of(const char* tag, const char* call) {
  static std::map<std::pair<const char*, const char*>, uint16_t> known;
  std::vector<Trace::Site>& sites = world().trace.sites;
  const auto [entry, added] = known.try_emplace({tag, call});
  if (!added) return entry->second;
  const Trace::Site site{tag != nullptr ? tag : "", call};
  size_t index = 0;
  while (index < sites.size() && (sites[index].place != site.place || sites[index].call != call))
    ++index;
  if (index > UINT16_MAX) stop("the program has over 65,535 MPI call sites");
  if (index == sites.size()) sites.push_back(site);
  return entry->second = index;
}

void collect() {
  Trace& trace = world().trace;
  const Rank& rank = self();
  pending.resize(world().ranks.size());
  std::vector<Trace::Work>& work = pending[rank.id];
  const bool counts = rank.initialised && !rank.finalised;
  for (size_t mark = 0; mark * regions_per_mark < trace.regions.size(); ++mark) {
    if (perfcast_marks[mark] == 0) continue;
    perfcast_marks[mark] = 0;
    for (size_t region = mark * regions_per_mark; region < (mark + 1) * regions_per_mark;
         ++region) {
      const uint64_t count = std::exchange(perfcast_counts[region], 0);
      if (count == 0 || !counts) continue;
      auto same = work.begin();
      while (same != work.end() && same->region != region) ++same;
      if (same == work.end()) same = work.insert(same, {region, 0});
      same->instructions += count;
      trace.ranks[rank.id].instructions += count;
      if (rank.measured) trace.regions[region].measured_instructions += count;
    }
  }
}

}  // namespace

std::string site_text(const Rank& rank) {
  const Trace::Site& site = world().trace.sites.at(rank.site);
  return site.place.empty() ? site.call : site.call + " at " + site.place;
}

Call::Call(const char* name) : region_(perfcast_region) {
  if (is_timed.load(std::memory_order_relaxed)) {
    world().trace.measured_seconds += std::chrono::duration<double>(Clock::now() - resumed).count();
    is_timed.store(false, std::memory_order_relaxed);
  }
  self().site = site_of(std::exchange(perfcast_mpi_site, nullptr), name);
  collect();
}

Call::~Call() {
  if (!self().measured || !self().initialised || self().finalised) return;
  perfcast_region = region_;
  is_timed.store(true, std::memory_order_relaxed);
  resumed = Clock::now();
}

size_t record(uint8_t action, uint32_t id) {
  if (!self().initialised || self().finalised) fail("MPI is not initialised, or is finalised");
  Trace& trace = world().trace;
  std::vector<Trace::Work>& work = pending[self().id];
  static std::string key;
  key.assign(reinterpret_cast<const char*>(work.data()), work.size() * sizeof(Trace::Work));
  const auto [segment, added] = segment_ids.try_emplace(key, trace.segments.size());
  if (added) trace.segments.push_back(work);
  work.clear();
  std::vector<Trace::Event>& events = trace.ranks[self().id].events;
  events.push_back({segment->second, id, self().site, action});
  return events.size() - 1;
}

void assume(const char* text) {
  static std::set<std::pair<uint16_t, const char*>> noted;
  Trace& trace = world().trace;
  const Trace::Site& site = trace.sites[self().site];
  if (noted.emplace(self().site, text).second)
    trace.notes.push_back({Trace::Note::Kind::assumption, site.place, site.call + " " + text});
}

void start_sampling() {
  is_sampling = true;
  sampler = new std::thread([] {
    std::vector<Trace::Region>& regions = world().trace.regions;
    while (is_sampling) {
      std::this_thread::sleep_for(std::chrono::microseconds(150));
      const uint32_t region = perfcast_region;
      if (is_timed && region < regions.size()) ++regions[region].samples;
    }
  });
}

void stop_sampling() {
  is_sampling = false;
  sampler->join();
}

}  // namespace perfcast::instrument
