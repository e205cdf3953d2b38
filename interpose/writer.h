// The background thread, which waits for the device and writes to disk so that no enqueue has to.
//
// It polls, because drivers differ in what their callbacks may do and when they come. It runs only
// while there is work, takes none of the app's signals, and keeps no descriptor open between
// writes.
#pragma once

#include <CL/cl.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "interpose/sources.h"
#include "interpose/workloads.h"
#include "trace/recording/log_lines.h"
#include "trace/recording/totals.h"

namespace perfcast::interpose {

// Owns one reference.
struct ReleaseEvent {
  void operator()(cl_event event) const;
};
using OwnedEvent = std::unique_ptr<_cl_event, ReleaseEvent>;
OwnedEvent retain(cl_event event);
// CL_COMPLETE, negative for a failure, or positive while the command has yet to end.
cl_int status_of(cl_event event);
// How long a completed command ran, if the driver says.
std::optional<double> seconds_of(cl_event event);

// Where a command's time goes once it is known.
struct Measurement {
  trace::Counters* counters = nullptr;  // or else, for a launch
  Family::Member launch;
  std::optional<trace::Event> entry;  // if the log has room
  std::optional<double> seconds;
};

// The process's log file and the recording's store. Throws base::Error.
class Log {
 public:
  Log(base::Path recording, trace::TotalsWriter& totals);

  trace::BlobId store(std::string_view bytes);
  bool is_storing() const { return storing_; }
  // Stores and logs the program when it first comes.
  uint32_t program_id(const Sources& sources, cl_device_id device);
  uint64_t new_launch_id() { return launches_++; }
  void add(const trace::LogLine& line) { trace::append_line(unwritten_, line); }
  // Gives the packed workload of a launch whose time is known, and otherwise zero.
  uint64_t add(Measurement measurement);
  // Counts launches that are to be in the log, and are not yet. Any thread may call it.
  void add_pending(int launches) const;
  void flush();

 private:
  base::Path recording_;
  base::Path path_;
  trace::TotalsHeader& header_;
  std::string unwritten_;
  std::map<std::pair<std::string, cl_device_id>, uint32_t> programs_;
  uint64_t launches_ = 0;
  std::atomic<bool> storing_ = false;
};

class Task {
 public:
  enum class Step : uint8_t { waiting, moved, done };

  virtual ~Task() = default;
  // Does what can be done now. Neither blocks on the device nor throws.
  virtual Step advance(Log& log) = 0;
  // The task will not be advanced again, and must let the app's commands go on without it.
  virtual void abandon() {}
};

class Writer {
 public:
  using Clock = std::chrono::steady_clock;

  Writer(const base::Path& recording, trace::TotalsWriter& totals, Clock::time_point began);

  // For a task that the app waits on. Those of one lane end in order, so only the first is polled.
  void submit_urgent(std::unique_ptr<Task> task, const void* lane);
  // Completes the measurement with the event's time, if there is an event.
  void submit(Measurement measurement, OwnedEvent event, const void* lane);

  // Advances a task on the calling thread.
  Task::Step advance_now(Task& task);

  void add_pending(int launches) const { log_.add_pending(launches); }

  // For exit. Both give up a few seconds after the device last got on.
  void await_launches();
  void close();

 private:
  struct Item {
    std::unique_ptr<Task> task;
    const void* lane = nullptr;
    bool urgent = false;
  };

  void enqueue(Item item);
  void run();
  bool take_inbox(Clock::duration patience);
  bool advance_lanes(bool thorough);

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Item> inbox_;
  bool running_ = false;
  bool called_ = false;  // an urgent task has come
  std::atomic<bool> closed_ = false;
  std::atomic<size_t> unfinished_ = 0;
  std::atomic<size_t> urgent_ = 0;
  std::atomic<uint64_t> moves_ = 0;  // of urgent tasks
  std::atomic<bool> gave_up_ = false;

  std::recursive_mutex log_mutex_;  // a task may lead the driver to call the app, and so us
  Log log_;
  // The thread's own.
  std::map<std::pair<bool, const void*>, std::list<Item>> lanes_;
};

}  // namespace perfcast::interpose
