// A kernel is its name, source, headers and options. Its arguments are their values, sizes,
// samplers and aliasing, and what the host wrote to buffers of up to 128 bytes. If no data decides
// its addresses or branches, the report ignores its times.

#include "interpose/workloads.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/hash.h"
#include "interpose/failures.h"

namespace perfcast::interpose {
namespace {

constexpr unsigned launches_in_full = 2;
// These limits apply to each kernel.
constexpr size_t most_exact_ranges = 32;
constexpr unsigned most_exact_per_range = 4;
constexpr unsigned most_rough_families = 128;

// A busy machine delays single launches by milliseconds, the recorded ones too. So a change counts
// only if it lasts, or if it is far larger than that.
constexpr double bucket_ratio = 8;
constexpr double least_rise = 200e-6;  // seconds
constexpr double least_fall = 5e-3;
constexpr double sure_rise = 0.1;
constexpr size_t lasting_launches = 3;
constexpr unsigned max_speculative = 3;
// After such a pause an event costs nothing to speak of, and the app may have changed its data.
constexpr double pause_seconds = 200e-6;

// One multiplication, since every launch has some dozens of these in a row.
uint64_t mix(uint64_t hash, uint64_t number) {
  return (std::rotl(hash, 29) ^ (number + 1)) * 0x9e3779b97f4a7c15;
}

bool is_alike(double seconds, const Family::Bucket& bucket) {
  if (!bucket.seconds) return true;
  return seconds <= std::max(*bucket.seconds * bucket_ratio, *bucket.seconds + least_rise) &&
         seconds >= std::min(*bucket.seconds / bucket_ratio, *bucket.seconds - least_fall);
}

void add_time(trace::Counters& counters, double seconds, int sign) {
  counters.timed += sign;
  counters.nanoseconds += sign * std::llround(seconds * 1e9);
}

}  // namespace

void Fingerprint::clear() {
  exact_ = rough_ = data_ = 0;
  magnitudes_.clear();
}

void Fingerprint::add(uint64_t number, unsigned magnitude) {
  exact_ = mix(exact_, number);
  rough_ = mix(rough_, magnitude);
  magnitudes_.push_back(magnitude);
}

// Sizes go by powers of two, and other numbers by powers of four, since most of those are counters.
void Fingerprint::add_size(uint64_t size) { add(size, std::bit_width(size)); }

void Fingerprint::add_offset(uint64_t offset) { add(offset, (std::bit_width(offset) + 1) / 2); }

void Fingerprint::add_value(const std::vector<uint8_t>& bytes) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(int32_t)) {
    int32_t word = 0;
    std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
    const auto size = static_cast<uint64_t>(std::abs(int64_t{word}));
    add(word, (std::bit_width(size) + 1) / 2);
  }
}

void Fingerprint::add_shape(uint64_t shape) {
  exact_ = mix(exact_, shape);
  rough_ = mix(rough_, shape);
}

void Fingerprint::add_detail(uint64_t detail) { exact_ = mix(exact_, detail); }

void Fingerprint::add_data(uint64_t address, uint64_t changes) {
  data_ += mix(mix(0, address), changes);
}

Family::Family(trace::TotalsWriter& totals, trace::Workload workload, unsigned quota)
    : totals_(totals),
      buckets_{{.workload = workload, .quota = quota}},
      current_(&buckets_.front()) {}

trace::Counters& Family::counters(LaunchSite& site, const Bucket& bucket) {
  const uint64_t workload = bucket.workload.packed();
  trace::Counters*& counters = site.counters[workload];
  if (counters == nullptr) {
    const WriteSignalsBlocked blocked;
    counters = &totals_.add(site.kernel, site.range, workload);
  }
  return *counters;
}

bool Family::should_time(double now) {
  if (now - std::exchange(last_launch_, now) > pause_seconds) left_to_time_ = lasting_launches;
  if (left_to_time_ == 0) return false;
  --left_to_time_;
  return true;
}

bool Family::begins_phase(uint64_t data) {
  if (std::exchange(data_, data) == data) {
    ++launches_on_data_;
    return false;
  }
  if (std::exchange(launches_on_data_, 1) < 2 || phases_ == max_speculative) return false;
  ++phases_;
  return true;
}

Family::Bucket& Family::bucket_for(double seconds) {
  const auto known = std::ranges::find_if(
      buckets_, [&](const Bucket& bucket) { return is_alike(seconds, bucket); });
  if (known != buckets_.end()) return *known;
  trace::Workload workload = buckets_.front().workload;
  workload.duration_bucket = std::max<int>(1, std::bit_width(static_cast<uint64_t>(seconds * 1e6)));
  return buckets_.emplace_back(Bucket{workload, seconds});
}

// The order of these updates leaves plausible totals if the process is killed between two of them.
void Family::move(const Outlier& outlier, Bucket& to) {
  const auto& [member, seconds] = outlier;
  trace::Counters& source = counters(*member.site, *member.bucket);
  trace::Counters& target = counters(*member.site, to);
  if (member.sampled) add_time(source, seconds, -1);
  --source.count;
  ++target.count;
  if (member.sampled) add_time(target, seconds, 1);
}

uint64_t Family::observe(Member member, double seconds) {
  Bucket* bucket = member.bucket;
  if (member.sampled) add_time(counters(*member.site, *bucket), seconds, 1);
  if (is_alike(seconds, *bucket)) {
    outliers_.clear();
  } else if (member.recorded || is_alike(seconds, *current_) ||
             seconds > *bucket->seconds + sure_rise) {
    current_ = bucket = &bucket_for(seconds);
    move({member, seconds}, *bucket);
  } else {
    const auto is_slow = [](const Outlier& it) { return it.seconds > it.member.bucket->seconds; };
    const Outlier outlier{member, seconds};
    if (!outliers_.empty() && is_slow(outliers_[0]) != is_slow(outlier)) outliers_.clear();
    outliers_.push_back(outlier);
    left_to_time_ = lasting_launches;
    if (outliers_.size() < lasting_launches) return bucket->workload.packed();
    current_ = bucket = &bucket_for(std::ranges::min(outliers_, {}, &Outlier::seconds).seconds);
    for (const Outlier& each : std::exchange(outliers_, {})) move(each, *bucket);
  }
  if (member.recorded || !bucket->seconds)
    bucket->seconds = std::min(seconds, bucket->seconds.value_or(seconds));
  bucket->recorded |= member.recorded;
  if (bucket != member.bucket && !bucket->recorded && bucket->workload.duration_bucket > 0) {
    bucket->quota = bucket->speculative_launches < max_speculative ? 1 : 0;
  } else if (bucket->recorded && bucket->workload.duration_bucket > 0) {
    bucket->quota = 0;
  }
  return bucket->workload.packed();
}

Families::Families(trace::TotalsWriter& totals, const std::string& identity, bool may_go_unrecorded,
                   bool bounded)
    : totals_(totals),
      seed_(std::stoull(base::hash_of(identity).substr(0, 16), nullptr, 16)),
      may_go_unrecorded_(may_go_unrecorded),
      bounded_(bounded) {}

Family& Families::add(uint64_t key, bool approximate, unsigned quota) {
  const trace::Workload workload{base::Random(seed_ ^ key).next() >> 8, 0, approximate,
                                 may_go_unrecorded_};
  return families_.try_emplace(key, totals_, workload, quota).first->second;
}

// Whether some number has a higher magnitude than ever before, which can happen only a few times.
bool Families::raises_a_maximum(const Fingerprint& fingerprint) {
  const std::vector<uint8_t>& magnitudes = fingerprint.magnitudes();
  if (largest_.size() < magnitudes.size()) largest_.resize(magnitudes.size());
  bool higher = false;
  for (size_t i = 0; i < magnitudes.size(); ++i) {
    higher |= magnitudes[i] > largest_[i];
    largest_[i] = std::max(largest_[i], magnitudes[i]);
  }
  return higher;
}

Family& Families::of(const LaunchSite& site, const Fingerprint& fingerprint) {
  if (const auto known = families_.find(fingerprint.exact()); known != families_.end())
    return known->second;
  if (!bounded_) return add(fingerprint.exact(), false, launches_in_full);
  const bool highest = raises_a_maximum(fingerprint);
  if (exact_families_.size() < most_exact_ranges) exact_families_.try_emplace(&site);
  const auto exact = exact_families_.find(&site);
  if (exact != exact_families_.end() && exact->second < most_exact_per_range) {
    ++exact->second;
    return add(fingerprint.exact(), false, launches_in_full);
  }
  // Small numbers are their own magnitudes, so the two hashes could be equal.
  const uint64_t rough = ~fingerprint.rough();
  if (families_.contains(rough)) return add(rough, true, 0);
  if (rough_families_ >= most_rough_families && !highest) return add(0, true, 0);
  ++rough_families_;
  return add(rough, true, 1);
}

}  // namespace perfcast::interpose
