// What passes between a CPU's caches, and what they count. Counts are kept per account, which
// is whatever the caller wants to count apart, such as one reference in one thread.
#pragma once

#include <array>

#include "cachesim/counts.h"
#include "cachesim/lru_cache.h"
#include "trace/host/sites.h"

namespace perfcast::cachesim {

// A `write` changes a part of the line, and an `update` is a read-modify-write. An `invalidate` is
// meant for the other cores, and passes through every level.
// NOLINTNEXTLINE(performance-enum-size): so that a request has no padding
enum class Use : uint16_t { read, write, update, write_back, invalidate };

inline Use use_of(trace::HostOp op) {
  return op == trace::HostOp::load    ? Use::read
         : op == trace::HostOp::store ? Use::write
                                      : Use::update;
}

// The accesses of one reference in a loop. An update reads and writes one line before the next.
struct CpuStream {
  uint64_t address = 0;
  int64_t stride = 0;
  uint32_t account = 0;
  uint32_t size = 0;  // not 0
  Use use = Use::read;

  uint32_t writer() const { return use == Use::read ? no_writer : account; }
};

// A request to the level below, for one line of the level that sends it.
struct LineRequest {
  uint64_t address;  // the byte that was wanted, for prefetchers to learn from
  uint32_t account;
  Use use;
  uint16_t line_shift;
};

// Lets a vector be resized for the worst case at no cost, and cut back afterwards.
template <class T>
struct UninitializedAllocator : std::allocator<T> {
  template <class... Arguments>
  void construct(T* place, const Arguments&... arguments) {
    if constexpr (sizeof...(arguments) > 0) *place = T(arguments...);
  }
};
using LineRequests = std::vector<LineRequest, UninitializedAllocator<LineRequest>>;

// One account's counters at one level.
struct alignas(256) Tally {
  std::array<uint64_t, 4> uses{};                   // by Use
  std::array<std::array<uint64_t, 4>, 4> misses{};  // by Use and Cause
  uint64_t write_backs = 0;
  uint64_t prefetches = 0;
  uint64_t false_sharing = 0;

  uint64_t last_address = address_limit;  // for the prefetcher: where it entered its last line,
  int64_t last_step = 0;                  // and how far that was from the one before

  void count(Use use, uint64_t times) { uses[static_cast<size_t>(use)] += times; }
  void count(Use use, Cause cause) {
    ++misses[static_cast<size_t>(use)][static_cast<size_t>(cause)];
  }
  uint64_t missed(Use use) const {
    const auto [cold, capacity, conflict, coherence] = misses[static_cast<size_t>(use)];
    return cold + capacity + conflict + coherence;
  }
  uint64_t missed(Cause cause) const {
    uint64_t sum = 0;
    for (const auto& causes : misses) sum += causes[static_cast<size_t>(cause)];
    return sum;
  }
  LevelCounts counts() const {
    const auto [reads, writes, updates, written_back] = uses;
    const uint64_t read_misses = missed(Use::read) + missed(Use::update);
    const uint64_t write_misses = missed(Use::write) + missed(Use::write_back);
    return {.read_hits = reads + updates - read_misses,
            .read_misses = read_misses,
            .write_hits = writes + updates + written_back - write_misses,
            .write_misses = write_misses,
            .write_backs = write_backs,
            .cold = missed(Cause::cold),
            .capacity = missed(Cause::capacity),
            .conflict = missed(Cause::conflict)};
  }
};

}  // namespace perfcast::cachesim
