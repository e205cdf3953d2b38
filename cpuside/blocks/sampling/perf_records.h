// The records of Linux's perf events, which are the same in a ring buffer and in a perf.data.
#pragma once

#include <linux/perf_event.h>

#include <cstring>
#include <string_view>

#include "base/error.h"
#include "cpuside/blocks/sampling/collector.h"

namespace perfcast::blocks {

// Reads fields one after another, and throws base::Error rather than pass the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(uint64_t size) {
    base::require(size <= rest_.size(), "it is cut short or damaged");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  template <class T = uint64_t>
  T next() {
    T value;
    const std::string_view bytes = take(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }
  std::string text() const { return std::string(rest_.substr(0, rest_.find('\0'))); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

struct PerfEvent {
  perf_event_attr attributes{};
  std::string name;
  std::vector<uint64_t> ids;  // by which records name it, if there are several events
};

// Puts the records in order of time, and turns them into samples.
class PerfRecords {
 public:
  explicit PerfRecords(std::vector<PerfEvent> events);

  // Takes a whole record, with its header. Throws base::Error if it is malformed.
  void add(std::string_view record);
  // Call this after each pass over all rings. No later record is older than the pass before it.
  void end_round();
  // The samples of the first event that has any, with notes on what was lost or left out.
  Samples finish();

 private:
  size_t event_of(const perf_event_header& header, std::string_view body) const;
  uint64_t time_of(const perf_event_header& header, std::string_view body) const;
  void apply_until(uint64_t time);
  void apply(std::string_view record);
  void add_mapping(const perf_event_header& header, ByteReader fields);
  void add_sample(const perf_event_header& header, ByteReader fields);

  std::vector<PerfEvent> events_;
  std::map<uint64_t, size_t> event_by_id_;
  std::vector<uint64_t> counts_;  // of each event's samples
  size_t used_;                   // the event whose samples the collector has
  std::multimap<uint64_t, std::string> pending_;
  uint64_t latest_ = 0;
  uint64_t settled_ = 0;
  uint64_t lost_ = 0;
  uint64_t lost_samples_ = 0;  // perf sums up the same losses in records of this other kind
  uint64_t throttles_ = 0;
  SampleCollector collector_;
};

}  // namespace perfcast::blocks
