// One cache of a CPU, with its prefetcher. It counts hits and misses, and leaves its requests to
// the level below in a list.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "cachesim/cache.h"
#include "cachesim/cpu_traffic.h"
#include "cachesim/reuse.h"
#include "machines/cpu.h"

namespace perfcast::cachesim {

class alignas(64) CpuCache {
 public:
  // A `reuse_depth` of 0 measures no reuse distances.
  CpuCache(const machines::CpuLevel& level, std::vector<Tally>& tallies, uint64_t seed,
           uint64_t reuse_depth);

  // Serves a batch. The first level may be used in this way only while `is_single_core`.
  void serve(std::span<const LineRequest> requests);

  // The next four are for the first level. This one accesses `size` bytes within one line.
  void access(const CpuStream& stream, uint64_t address, uint32_t size);
  // Runs as much of a loop as it can with one step per line. Returns how many accesses that was.
  uint64_t run_loop_by_lines(std::span<const CpuStream> streams, uint64_t iterations);
  // While this stays the same, `access` has not missed and the prefetcher has learnt nothing.
  uint64_t events() const { return events_; }
  // Counts the iterations after `done`, during which `events` stayed the same, as long as they
  // use the same lines and so can change nothing. Returns how many, up to `most`.
  uint64_t skip_repeats(std::span<const CpuStream> streams, uint64_t done, uint64_t most);

  // From now on a write first sends an invalidation, and adds its mask to `written_bytes`.
  void send_invalidations(std::vector<uint64_t>& written_bytes) { written_bytes_ = &written_bytes; }
  bool is_single_core() const { return written_bytes_ == nullptr; }
  // Another core wants a line. Dirty data is added to `write_backs`. An invalidation also removes
  // the line, and notes which `bytes` the other core wrote, so as to recognise false sharing.
  void snoop(const LineRequest& request, uint64_t bytes, LineRequests& write_backs);

  // Writes back every dirty line, in order of address.
  void flush();

  uint16_t line_shift() const { return shift_; }
  // The requests to the level below. The caller passes them on and clears the list.
  LineRequests& sent() { return sent_; }
  ReuseHistogram reuse() const { return reuse_ ? reuse_->histogram() : ReuseHistogram{}; }

 private:
  // A stream enters a line, as it will again in each period of its loop.
  struct Crossing {
    uint64_t address;
    uint64_t step;     // of the address, in a period
    int64_t ahead;     // for long strides, how far ahead to prefetch the stamp
    Stamp recent;      // the oldest access of the iteration that ends with this one
    Stamp last;        // its last use of the line, unless the loop ends first
    Stamp end;         // its last use in the loop
    uint64_t* misses;  // by Cause
    uint32_t account;
    uint32_t writer;
    const CpuStream* stream;
  };
  struct Plan {
    size_t first_crossings = 0;  // those of the first iteration, which do not repeat
    Stamp period = 0;
    Stamp lag = 0;  // from `recent` to the access itself
    Stamp stop = 0;
  };

  // The two fast paths. They write their requests through a pointer, into space from `room_for`.
  template <unsigned shape, bool looks_ahead>
  size_t serve_fast(std::span<const LineRequest> requests);
  template <unsigned shape, bool invalidates>
  Stamp cross(const Plan& plan, LineRequest* out);
  LineRequest* room_for(size_t requests) {
    sent_.resize(sent_.size() + requests);
    return sent_.data() + sent_.size() - requests;
  }
  [[gnu::always_inline]] static void write_back(uint64_t line, uint32_t writer, uint16_t shift,
                                                Tally* tallies, LineRequest*& out) {
    if (writer == no_writer) return;
    ++tallies[writer].write_backs;
    *out++ = {line << shift, writer, Use::write_back, shift};
  }
  Plan plan_crossings(std::span<const CpuStream> streams, uint64_t iterations, Stamp start);

  void serve_one(const LineRequest& request);
  void count_and_use(uint64_t address, uint32_t size, uint32_t account, Use use);
  void use_line(uint64_t address, uint32_t size, uint32_t account, Use use);
  void write_back(uint64_t line, uint32_t writer);
  void train_prefetcher(uint64_t address, uint32_t account);
  void prefetch(uint64_t address, uint32_t account);
  bool has(uint64_t line) const { return lru_ ? lru_->has(line) : general_->has(line); }

  // A bit for each 64th of the line, or for each byte of a shorter one.
  uint64_t bytes_of(uint64_t address, uint32_t size) const;
  uint64_t bytes_of(const CpuStream& stream, uint64_t address, uint64_t uses) const;
  // Coherence if the line was lost to another core, and otherwise `cause`.
  Cause with_coherence(Cause cause, uint64_t address, uint32_t size, uint32_t account);

  std::vector<Tally>& tallies_;
  LineRequests sent_;
  std::vector<uint64_t>* written_bytes_ = nullptr;
  uint64_t events_ = 0;
  uint16_t shift_;
  bool has_fast_path_;  // an LruCache that fetches on a write, with no prefetcher or profiler
  std::optional<LruCache> lru_;
  std::unordered_map<uint64_t, uint64_t> lost_;  // line -> the bytes that others wrote since
  machines::CpuLevel level_;
  std::optional<Cache> general_;
  std::optional<ReuseProfiler> reuse_;
  std::vector<Crossing> crossings_;
};

}  // namespace perfcast::cachesim
