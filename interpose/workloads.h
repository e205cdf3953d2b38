// Sorts a process's launches into workloads, and says which to record in full by default.
//
// Launches of one kernel with equal ranges and arguments are a family, of which the first two are
// recorded. That would take every launch of an app that passes a step counter. So once a kernel has
// had its share of such families, further launches are grouped by the orders of magnitude of their
// ranges and arguments, and the first of each group is recorded.
//
// Equal arguments can still mean other work, through a buffer's content. So launches that take far
// more or less time than their family's first are moved to a duration bucket with its own workload,
// and the next launch is recorded speculatively. An app may have queued all its launches by then,
// so one is also recorded speculatively when the host changes data that had stayed the same.
//
// Everything here is used with the State's lock held.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/recording/totals.h"

namespace perfcast::interpose {

// A launch's range and arguments, as numbers.
class Fingerprint {
 public:
  void clear();
  void add_size(uint64_t size);
  // Adds an argument's bytes. Drivers do not tell its type.
  void add_value(const std::vector<uint8_t>& bytes);
  void add_offset(uint64_t offset);
  // Launches that differ in this are never alike.
  void add_shape(uint64_t shape);
  // Launches that differ only in this are alike, but not equal.
  void add_detail(uint64_t detail);

  // Names a buffer's content as the host last changed it. The order of the buffers does not count.
  void add_data(uint64_t address, uint64_t changes);

  uint64_t data() const { return data_; }
  uint64_t exact() const { return exact_; }
  uint64_t rough() const { return rough_; }
  const std::vector<uint8_t>& magnitudes() const { return magnitudes_; }

 private:
  void add(uint64_t number, unsigned magnitude);

  uint64_t exact_ = 0;
  uint64_t rough_ = 0;
  uint64_t data_ = 0;
  std::vector<uint8_t> magnitudes_;
};

// One kernel name over one range.
struct LaunchSite {
  std::string kernel;
  trace::Range range;
  bool matches = false;  // the user's pattern
  uint64_t launches = 0;
  std::map<uint64_t, trace::Counters*> counters;  // by packed workload
};

class Family {
 public:
  struct Bucket {
    trace::Workload workload;
    std::optional<double> seconds;  // the shortest time that a launch has taken
    unsigned quota = 0;             // launches still to be recorded
    unsigned speculative_launches = 0;
    bool recorded = false;
  };

  // One launch, as it was counted.
  struct Member {
    Family* family = nullptr;
    Bucket* bucket = nullptr;
    LaunchSite* site = nullptr;
    bool sampled = false;  // its time belongs in the totals
    bool recorded = false;
  };

  Family(trace::TotalsWriter& totals, trace::Workload workload, unsigned quota);

  Bucket& current() const { return *current_; }
  trace::Counters& counters(LaunchSite& site, const Bucket& bucket);
  // Whether to time a launch at this moment, so that a change of its work is noticed.
  bool should_time(double now);
  // Whether a launch on this data begins a new phase, and should be recorded speculatively.
  bool begins_phase(uint64_t data);
  // Notes a launch's time, and returns the packed workload that the launch belongs to.
  uint64_t observe(Member member, double seconds);

 private:
  struct Outlier {
    Member member;
    double seconds;
  };

  Bucket& bucket_for(double seconds);
  void move(const Outlier& outlier, Bucket& to);

  trace::TotalsWriter& totals_;
  std::list<Bucket> buckets_;
  Bucket* current_;
  std::vector<Outlier> outliers_;  // the latest launches, all too slow or all too fast
  double last_launch_ = 0;
  uint64_t data_ = 0;
  uint64_t launches_on_data_ = 0;
  unsigned phases_ = 0;
  unsigned left_to_time_ = 0;  // launches still to be timed
};

// The families of one kernel of one program.
class Families {
 public:
  // `may_go_unrecorded` is as in trace::Workload. Unless `bounded`, every family is an exact one.
  Families(trace::TotalsWriter& totals, const std::string& identity, bool may_go_unrecorded,
           bool bounded);

  Family& of(const LaunchSite& site, const Fingerprint& fingerprint);

 private:
  Family& add(uint64_t key, bool approximate, unsigned quota);
  bool raises_a_maximum(const Fingerprint& fingerprint);

  trace::TotalsWriter& totals_;
  uint64_t seed_;
  bool may_go_unrecorded_;
  bool bounded_;
  std::unordered_map<uint64_t, Family> families_;
  std::map<const LaunchSite*, unsigned> exact_families_;
  unsigned rough_families_ = 0;
  std::vector<uint8_t> largest_;  // magnitudes so far
};

}  // namespace perfcast::interpose
