#include "cpuside/blocks/sampling/perf_records.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/text.h"

namespace perfcast::blocks {
namespace {

// The size of the fields that these bits select. Each field is one word.
uint64_t size_of(uint64_t fields) { return 8 * uint64_t(std::popcount(fields)); }

uint64_t word_at(std::string_view bytes, uint64_t offset) {
  ByteReader fields(bytes);
  fields.take(offset);
  return fields.next();
}

constexpr uint64_t before_time = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
constexpr uint64_t from_time_to_id = PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
constexpr uint64_t from_id = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

void skip_counters(ByteReader& fields, uint64_t format) {
  constexpr uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  const uint64_t counters = (format & PERF_FORMAT_GROUP) != 0 ? fields.next() : 1;
  fields.take(size_of(format & times));
  fields.take(counters * (8 + size_of(format & ~(times | PERF_FORMAT_GROUP))));
}

}  // namespace

PerfRecords::PerfRecords(std::vector<PerfEvent> events)
    : events_(std::move(events)), counts_(events_.size()), used_(events_.size() - 1) {
  for (size_t event = 0; event < events_.size(); ++event) {
    for (const uint64_t id : events_[event].ids) event_by_id_[id] = event;
  }
}

// perf makes sure that all events have their identifier at the same place.
size_t PerfRecords::event_of(const perf_event_header& header, std::string_view body) const {
  if (events_.size() == 1) return 0;
  const uint64_t type = events_[0].attributes.sample_type;
  base::require((type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) != 0,
                "its samples do not say of which event they are");
  const bool is_sample = header.type == PERF_RECORD_SAMPLE;
  uint64_t offset = is_sample ? 0 : body.size() - 8;
  if ((type & PERF_SAMPLE_IDENTIFIER) == 0) {
    offset = is_sample ? size_of(type & (before_time | from_time_to_id))
                       : body.size() - size_of(type & from_id);
  }
  const auto found = event_by_id_.find(word_at(body, offset));
  if (found != event_by_id_.end()) return found->second;
  base::require(!is_sample, "a sample is of an event that it does not describe");
  return 0;  // a record that perf made up, for what was there before it started
}

uint64_t PerfRecords::time_of(const perf_event_header& header, std::string_view body) const {
  if (!events_[0].attributes.sample_id_all) return 0;
  const uint64_t type = events_[event_of(header, body)].attributes.sample_type;
  if ((type & PERF_SAMPLE_TIME) == 0) return 0;
  if (header.type == PERF_RECORD_SAMPLE) return word_at(body, size_of(type & before_time));
  return word_at(body, body.size() - 8 - size_of(type & (from_id | PERF_SAMPLE_IDENTIFIER)));
}

void PerfRecords::add(std::string_view record) {
  ByteReader fields(record);
  const auto header = fields.next<perf_event_header>();
  switch (header.type) {
    case PERF_RECORD_LOST:
      fields.next();
      lost_ += fields.next();
      break;
    case PERF_RECORD_LOST_SAMPLES: lost_samples_ += fields.next(); break;
    case PERF_RECORD_THROTTLE: ++throttles_; break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case PERF_RECORD_SAMPLE: {
      const uint64_t time = time_of(header, fields.rest());
      latest_ = std::max(latest_, time);
      pending_.emplace(time, record);
      break;
    }
    default: break;
  }
}

void PerfRecords::end_round() {
  apply_until(settled_);
  settled_ = latest_;
}

void PerfRecords::apply_until(uint64_t time) {
  while (!pending_.empty() && pending_.begin()->first <= time)
    apply(pending_.extract(pending_.begin()).mapped());
}

void PerfRecords::apply(std::string_view record) {
  ByteReader fields(record);
  const auto header = fields.next<perf_event_header>();
  if (header.type == PERF_RECORD_SAMPLE) return add_sample(header, fields);
  if (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2)
    return add_mapping(header, fields);
  const auto process = fields.next<uint32_t>();
  if (header.type == PERF_RECORD_COMM) {
    if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) collector_.forget(process);
    return collector_.start_thread(process, fields.next<uint32_t>());
  }
  const auto parent = fields.next<uint32_t>();
  const auto thread = fields.next<uint32_t>();
  if (header.type == PERF_RECORD_EXIT) return collector_.end_thread(process, thread);
  if (parent != process) collector_.fork(parent, process);
  collector_.start_thread(process, thread);
}

void PerfRecords::add_mapping(const perf_event_header& header, ByteReader fields) {
  if ((header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER) return;
  const auto process = fields.next<uint32_t>();
  fields.next<uint32_t>();
  const uint64_t start = fields.next();
  const uint64_t size = fields.next();
  const uint64_t offset = fields.next();
  std::string build_id;
  if (header.type == PERF_RECORD_MMAP2) {
    const std::string_view identity = fields.take(24);
    if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0)
      build_id = llvm::toHex(identity.substr(4, static_cast<uint8_t>(identity[0])), true);
    fields.take(8);  // protection and flags
  }
  collector_.map(process, start, size, offset, fields.text(), build_id);
}

void PerfRecords::add_sample(const perf_event_header& header, ByteReader fields) {
  const size_t event = event_of(header, fields.rest());
  ++counts_[event];
  if (event > used_) return;
  if (event < used_) collector_.drop_samples();
  used_ = event;

  const perf_event_attr& attributes = events_[event].attributes;
  const uint64_t type = attributes.sample_type;
  base::require((type & PERF_SAMPLE_IP) != 0 && (type & PERF_SAMPLE_TID) != 0,
                "its samples lack an address or a process");
  fields.take(size_of(type & PERF_SAMPLE_IDENTIFIER));
  std::vector<uint64_t> stack{fields.next()};
  const auto process = fields.next<uint32_t>();
  fields.take(4 + size_of(type & (from_time_to_id | from_id)));
  const double weight = (type & PERF_SAMPLE_PERIOD) != 0 ? static_cast<double>(fields.next()) : 1;
  if ((header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
    return collector_.add_in_kernel(weight);
  if ((type & PERF_SAMPLE_READ) != 0) skip_counters(fields, attributes.read_format);
  if ((type & PERF_SAMPLE_CALLCHAIN) != 0) {
    // A part of the chain starts with a marker, and then with the interrupted instruction.
    uint64_t context = 0;
    uint64_t depth = 0;
    for (uint64_t left = fields.next(); left > 0; --left) {
      const uint64_t address = fields.next();
      if (address >= PERF_CONTEXT_MAX) {
        context = address;
      } else if (context == PERF_CONTEXT_USER && depth++ > 0) {
        stack.push_back(address);
      }
    }
  }
  collector_.add(process, stack, weight);
}

Samples PerfRecords::finish() {
  apply_until(UINT64_MAX);
  Samples samples = collector_.samples();
  if (samples.samples.empty()) used_ = 0;
  samples.event = events_[used_].name;
  lost_ = std::max(lost_, lost_samples_);
  if (lost_ > 0 && !samples.samples.empty()) {
    double weight = 0;
    for (const Sample& sample : samples.samples) weight += sample.weight;
    // The losses are taken to fall on all events alike.
    samples.add_unsampled(weight * lost_ / std::reduce(counts_.begin(), counts_.end()));
  }
  const perf_event_attr& attributes = events_[used_].attributes;
  std::vector<std::string>& notes = samples.notes;
  notes.push_back(fmt::format(
      "{}{} were lost.", attributes.exclude_kernel ? "Time in the kernel is not sampled. " : "",
      lost_ == 0 ? "No samples" : base::with_commas(lost_) + " samples or mappings"));
  if (throttles_ > 0)
    notes.push_back(fmt::format("The kernel paused sampling {} times, as the rate was too high.",
                                base::with_commas(throttles_)));
  if ((attributes.sample_type & PERF_SAMPLE_CALLCHAIN) != 0)
    notes.emplace_back(attributes.exclude_callchain_user
                           ? "Only stacks from frame pointers are read, so there are no callers; "
                             "record with `--call-graph fp`."
                           : frame_pointer_note);
  for (size_t event = used_ + 1; event < events_.size(); ++event) {
    if (counts_[event] > 0)
      notes.push_back(fmt::format("Only {} is used: {} samples of {} are left out.", samples.event,
                                  base::with_commas(counts_[event]), events_[event].name));
  }
  return samples;
}

}  // namespace perfcast::blocks
