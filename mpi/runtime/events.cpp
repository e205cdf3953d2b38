// Turns the running rank's counts and calls into its trace, and times the measured ranks.

#include <algorithm>
#include <atomic>
#include <cstring>
#include <set>
#include <thread>
#include <utility>

#include "mpi/runtime/site.h"
#include "mpi/runtime/world.h"

using perfcast::mpi::max_regions;

extern "C" {
__thread const char* perfcast_mpi_tag = nullptr;
uint64_t perfcast_counts[max_regions];
uint8_t perfcast_marks[max_regions / perfcast::mpi::regions_per_mark];
volatile uint32_t perfcast_region = max_regions;
}

namespace perfcast::mpi {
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
  static std::map<std::pair<const char*, const char*>, uint16_t> by_address;
  static std::map<std::pair<std::string, std::string>, uint16_t> by_text;
  const auto [entry, added] = by_address.try_emplace({tag, call});
  if (!added) return entry->second;
  std::vector<Trace::Site>& sites = world().trace.sites;
  const char* place = place_in(tag, call);
  const Trace::Site site{place != nullptr ? place : "", call};
  const auto [same, is_new] = by_text.try_emplace({site.place, site.call}, sites.size());
  if (is_new) sites.push_back(site);
  if (sites.size() > UINT16_MAX) abort_run("the program has over 65,535 MPI call sites");
  return entry->second = same->second;
}

// `work` stays in the order of its regions.
void add_work(std::vector<Trace::Work>& work, uint64_t region, uint64_t count) {
  auto same = std::ranges::lower_bound(work, region, {}, &Trace::Work::region);
  if (same == work.end() || same->region != region) same = work.insert(same, {region, 0});
  same->instructions += count;
}

void collect_counts() {
  Trace& trace = world().trace;
  Rank& rank = self();
  pending.resize(world().ranks.size());
  const bool counts = rank.initialised && !rank.finalised;
  uint8_t* const end = perfcast_marks + trace.regions.size() / regions_per_mark + 1;
  for (uint8_t* mark = perfcast_marks;
       (mark = static_cast<uint8_t*>(std::memchr(mark, 1, end - mark))) != nullptr;) {
    *mark = 0;
    const size_t first = (mark - perfcast_marks) * regions_per_mark;
    for (size_t region = first; region < first + regions_per_mark; ++region) {
      const uint64_t count = std::exchange(perfcast_counts[region], 0);
      if (count == 0 || !counts) continue;
      add_work(pending[rank.id], region, count);
      trace.ranks[rank.id].instructions += count;
      rank.clock += seconds_per_instruction * static_cast<double>(count);
      if (rank.measured) trace.regions[region].measured_instructions += count;
    }
  }
}

}  // namespace

std::string site_text(const Rank& rank) {
  const Trace::Site& site = world().trace.sites.at(rank.site);
  return site.place.empty() ? site.call : site.call + " at " + site.place;
}

CallScope::CallScope(const char* name) : region_(perfcast_region) {
  if (is_timed.load(std::memory_order_relaxed)) {
    world().trace.measured_seconds += std::chrono::duration<double>(Clock::now() - resumed).count();
    is_timed.store(false, std::memory_order_relaxed);
  }
  self().site = site_of(std::exchange(perfcast_mpi_tag, nullptr), name);
  require_no_threads();
  collect_counts();
}

CallScope::~CallScope() {
  if (!self().measured || !self().initialised || self().finalised) return;
  perfcast_region = region_;
  is_timed.store(true, std::memory_order_relaxed);
  resumed = Clock::now();
}

size_t record_event(uint8_t action, uint32_t id) {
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

void note_assumption(Note::Kind kind) {
  static std::set<std::pair<uint16_t, Note::Kind>> noted;
  const Trace::Site& site = world().trace.sites[self().site];
  if (noted.emplace(self().site, kind).second)
    world().trace.notes.push_back({kind, site.place, site.call});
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

}  // namespace perfcast::mpi
