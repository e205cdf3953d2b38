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

constexpr unsigned launches_in_full = 2;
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

Session::Site& Session::site(const std::string& kernel, const trace::Range& range) {
  Site& site = sites_[kernel][range];
  if (site.counters == nullptr) {
    const WriteShield shield;
    site.counters = &totals_.add(kernel, range);
    site.matches = filter_.matches(kernel);
  }
  return site;
}

Session::Decision Session::begin_launch(Site& site, unsigned& recorded) {
  Decision decision{.site = &site, .logged = log_has_room()};
  if (site.matches) {
    const uint64_t index = matching_launches_++;
    if (skip_ || count_ || settings().all) {
      const uint64_t first = skip_.value_or(0);
      decision.in_full = index >= first && index - first < count_.value_or(UINT64_MAX);
    } else if (recorded < launches_in_full) {
      ++recorded;
      decision.quota = &recorded;
      decision.in_full = true;
    }
  }
  const uint64_t earlier = site.counters->count;
  decision.timed = earlier < launches_all_timed || earlier % sampling_period == 0;
  logged_ += decision.logged ? 1 : 0;
  ++site.counters->count;
  return decision;
}

void Session::cancel_launch(const Decision& decision) {
  --decision.site->counters->count;
  if (decision.site->matches) --matching_launches_;
  if (decision.quota != nullptr) --*decision.quota;
  if (decision.logged) --logged_;
}

Measurement Session::count(const trace::Event& event) {
  Measurement measurement{.counters = &totals_.header().events.at(static_cast<size_t>(event.kind))};
  ++measurement.counters->count;
  measurement.counters->bytes += event.size;
  if (log_has_room()) {
    ++logged_;
    measurement.entry = event;
  }
  return measurement;
}

void Session::touch(const trace::Touch& touch) {
  if (touch.size == 0) return;
  if (!history_.empty() && history_.back().address == touch.address &&
      history_.back().size == touch.size) {
    history_.back().kind = touch.kind;
    return;
  }
  std::erase_if(history_, [&](const trace::Touch& old) {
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
