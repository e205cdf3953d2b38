#include "interpose/session.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "interpose/guard.h"
#include "interpose/settings.h"
#include "interpose/state.h"

namespace perfcast::interpose {
namespace {

constexpr size_t history_length = 32;

std::mutex state_mutex;
// Apart from the State, because exit may be called from a signal handler while its lock is held.
std::atomic<Writer*> active_writer = nullptr;

State& the_state() {
  static State* const state = new State;  // never destroyed: callbacks may come during exit
  return *state;
}

std::optional<uint64_t> number_from(const std::string& text, const char* name) {
  if (text.empty()) return std::nullopt;
  const std::optional<uint64_t> number = base::parse_count(text);
  base::require(number.has_value(), "{} is '{}', and must be a whole number", name, text);
  return number;
}

base::Path created_recording() {
  trace::create_recording(settings().output);
  return settings().output;
}

void close_at_exit() {
  if (Writer* writer = active_writer) writer->close();
}

// The main thread's thread_local objects end before every atexit handler and static object. Waiting
// there keeps a driver from compiling a held-back kernel while its compiler is being destroyed.
struct EarlyExit {
  ~EarlyExit() {
    if (Writer* writer = active_writer) writer->await_launches();
  }
};

}  // namespace

LockedState::LockedState() : lock_(state_mutex), state_(the_state()) {}

Session* State::session() {
  if (current_session == nullptr && !has_stopped()) {
    const WriteShield shield;
    guarded([this] {
      current_session = new Session;
      active_writer = &current_session->writer();
      // After the driver's own handlers were registered, and so run before them.
      std::atexit(close_at_exit);
    });
  }
  return has_stopped() ? nullptr : current_session;
}

bool may_run_late() { return the_state().has_user_events && the_state().commands_overtake; }

void watch_process() {
  ::pthread_atfork([] { state_mutex.lock(); }, [] { state_mutex.unlock(); },
                   [] {
                     if (active_writer.exchange(nullptr) != nullptr) {
                       the_state().current_session = nullptr;
                       report_stop_in(nullptr);
                     }
                     state_mutex.unlock();
                   });
  if (::gettid() == ::getpid()) {
    thread_local const EarlyExit early_exit;
  }
}

Session::Session()
    : began_(std::chrono::steady_clock::now()),
      filter_(settings().kernel, 0, std::nullopt),
      skip_(number_from(settings().skip, "PERFCAST_SKIP")),
      count_(number_from(settings().count, "PERFCAST_COUNT")),
      totals_(created_recording()),
      writer_(settings().output, totals_, began_) {
  report_stop_in(&totals_.header().stopped);
}

double Session::now() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
}

bool Session::user_chooses() const { return skip_ || count_ || settings().all; }

Site& Session::site(const std::string& kernel, const trace::Range& range) {
  const auto [place, fresh] = sites_[kernel].try_emplace(range);
  if (fresh) place->second = {kernel, range, filter_.matches(kernel)};
  return place->second;
}

Families& Session::families(const Site& site, const std::string& program) {
  const std::string identity = site.kernel + " " + program;
  const bool optional = !site.matches || skip_ || count_;
  return families_.try_emplace(identity, totals_, identity, optional, optional || !settings().all)
      .first->second;
}

Session::Decision Session::begin_launch(Site& site, Family& family, uint64_t data, double now) {
  Family::Level& level = family.current();
  ++family.counters(site, level).count;
  Decision decision{.member = {&family, &level, &site}};
  Family::Member& member = decision.member;
  if (site.matches) {
    const uint64_t index = matching_launches_++;
    const bool begins_phase = family.begins_phase(data);
    if (user_chooses()) {
      const uint64_t first = skip_.value_or(0);
      member.recorded = index >= first && index - first < count_.value_or(UINT64_MAX);
    } else if (level.quota > 0) {
      --level.quota;
      member.recorded = decision.uses_quota = true;
      decision.probe = level.workload.level > 0;
      level.probes += decision.probe ? 1 : 0;
    } else if (begins_phase) {
      member.recorded = decision.probe = true;
    }
  }
  const uint64_t earlier = site.launches++;
  member.sampled = earlier < launches_all_timed || earlier % sampling_period == 0 ||
                   (member.recorded && !decision.probe);
  decision.timed = family.should_watch(now) || member.sampled;
  if (log_has_room()) decision.number = ++logged_;
  return decision;
}

void Session::cancel_launch(const Decision& decision) {
  const Family::Member& member = decision.member;
  --member.family->counters(*member.site, *member.level).count;
  --member.site->launches;
  if (member.site->matches) --matching_launches_;
  if (decision.uses_quota) ++member.level->quota;
  // If another thread has taken the next number, the gap stays.
  if (decision.number != 0 && decision.number == logged_) --logged_;
}

Measurement Session::count(const trace::Event& event) {
  Measurement measurement{.counters = &totals_.header().events.at(static_cast<size_t>(event.kind))};
  ++measurement.counters->count;
  measurement.counters->bytes += event.size;
  if (log_has_room()) {
    measurement.entry = event;
    measurement.entry->number = ++logged_;
    measurement.entry->unordered = may_run_late();
  }
  return measurement;
}

std::optional<trace::Event> Session::count_unseen(const std::string& name, bool optional) {
  Site& unseen = site(name, {});
  unseen.matches = !optional;
  Family& family = families(unseen, "").of(unseen, {});
  ++family.counters(unseen, family.current()).count;
  if (!log_has_room()) return std::nullopt;
  return trace::Event{
      .kind = trace::Event::Kind::launch, .start = now(), .kernel = name, .number = ++logged_};
}

void Session::touch(const trace::MemoryUse& touch) {
  if (touch.size == 0) return;
  if (!history_.empty() && history_.back().address == touch.address &&
      history_.back().size == touch.size) {
    history_.back().kind = touch.kind;
    return;
  }
  std::erase_if(history_, [&](const trace::MemoryUse& old) {
    return old.address >= touch.address && old.address + old.size <= touch.address + touch.size;
  });
  if (history_.size() == history_length) history_.erase(history_.begin());
  history_.push_back(touch);
}

void record_event(trace::Event event) {
  Session* session = nullptr;
  Measurement measurement;
  {
    const LockedState state;
    session = state->session();
    if (session == nullptr) return;
    event.start = std::max(0.0, session->now() - event.seconds.value_or(0));
    measurement = session->count(event);
  }
  measurement.seconds = event.seconds;
  session->writer().submit(std::move(measurement), nullptr, nullptr);
}

}  // namespace perfcast::interpose
