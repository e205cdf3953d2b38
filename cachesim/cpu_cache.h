// One cache of a CPU, with its prefetcher. It counts, and leaves what it needs of the level below
// in a list. Counts are kept per account: whatever the caller wants to tell apart.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <unordered_map>

#include "cachesim/cache.h"
#include "cachesim/lru_cache.h"
#include "cachesim/reuse.h"
#include "machines/cpu.h"

namespace perfcast::cachesim {

// For one line of the level that sends it.
struct LineRequest {
  // A `write` is of a part of the line. A `claim` is for the other cores, and passes every level.
  enum class Kind : uint16_t { read, write, write_back, claim };

  uint64_t address;  // the byte that was wanted, for prefetchers to learn from
  uint32_t account;
  Kind kind;
  uint16_t line_shift;
};
using LineRequests = std::vector<LineRequest>;

// An account at one level.
struct Tally {
  std::array<uint64_t, 2> uses{};  // reads, writes
  std::array<uint64_t, 2> misses{};
  std::array<uint64_t, 4> causes{};  // by Cause
  uint64_t write_backs = 0;
  uint64_t prefetches = 0;
  uint64_t false_sharing = 0;

  uint64_t last_address = address_limit;  // for the prefetcher: where it entered its last line,
  int64_t last_step = 0;                  // and how far that was from the one before
};

// What a program does. If it both reads and writes, it does so line by line.
struct CpuStream {
  uint64_t address = 0;
  int64_t stride = 0;
  uint32_t account = 0;
  uint32_t size = 0;  // not 0
  bool reads = false;
  bool writes = false;
};

class alignas(64) CpuCache {
 public:
  // A `reuse_depth` of 0 measures no reuse distances.
  CpuCache(const machines::CpuLevel& level, std::vector<Tally>& tallies, uint64_t seed,
           uint64_t reuse_depth);

  // As the first level: `size` bytes within one line.
  [[gnu::always_inline]] void access(const CpuStream& stream, uint64_t address, uint32_t size) {
    Tally& tally = tallies_[stream.account];
    tally.uses[0] += stream.reads ? 1 : 0;
    tally.uses[1] += stream.writes ? 1 : 0;
    if (claims_ && stream.writes) claim(address, stream.account, bytes_of(address, size));
    if (!plain_) return access_in_general(stream, address, size);
    lru_->access(address >> shift_, stream.writes ? stream.account : no_writer,
                 on_miss(address, size, stream.account, !stream.reads));
  }
  // As the first level: as much of a loop as it can do a line at a time. Returns how many
  // accesses that was.
  uint64_t hold_through(std::span<const CpuStream> streams, uint64_t iterations);
  // While this stays the same, there has been no miss and the prefetcher has learnt nothing.
  uint64_t events() const { return events_; }
  // Counts the iterations after `done`, during which `events` stayed the same, as long as they
  // use the same lines and so can change nothing. Returns how many, up to `most`.
  uint64_t repeat(std::span<const CpuStream> streams, uint64_t done, uint64_t most);

  // As a lower level.
  void serve(std::span<const LineRequest> requests);

  // From now on a write sends a claim first, and adds its bytes to `claimed`.
  void send_claims(std::vector<uint64_t>& claimed) { claims_ = &claimed; }
  // Another core wants a line. Dirty data is added to `write_backs`. If it is a claim, the lines
  // are lost, and `bytes` are noted as another's.
  void yield(const LineRequest& request, uint64_t bytes, LineRequests& write_backs);

  unsigned line_shift() const { return shift_; }
  // For the caller to hand on and clear.
  LineRequests& sent() { return sent_; }
  ReuseHistogram reuse() const { return reuse_ ? reuse_->histogram() : ReuseHistogram{}; }

 private:
  using Kind = LineRequest::Kind;
  struct Walker {
    CpuStream stream;
    uint32_t writer;
    LruCache::Hold hold;
  };
  // In this iteration of each period, the walker enters a line.
  struct Crossing {
    uint64_t iteration;
    Walker* walker;
  };

  [[gnu::always_inline]] void send(uint64_t address, uint32_t account, Kind kind) {
    sent_.push_back({address, account, kind, shift_});
  }
  [[gnu::always_inline]] void write_back(uint64_t line, uint32_t writer) {
    if (writer == no_writer) return;
    ++tallies_[writer].write_backs;
    send(line << shift_, writer, Kind::write_back);
  }
  [[gnu::always_inline]] void count_miss(uint64_t address, uint32_t size, uint32_t account,
                                         bool writes, Cause cause) {
    Tally& tally = tallies_[account];
    if (!lost_.empty() && was_lost(address, size, tally)) [[unlikely]]
      cause = Cause::coherence;
    ++events_;
    ++tally.misses[writes ? 1 : 0];
    ++tally.causes[static_cast<size_t>(cause)];
  }
  // For LruCache.
  struct OnMiss {
    CpuCache& cache;
    uint64_t address;
    uint32_t size;
    uint32_t account;
    bool writes;
    bool fetches;

    [[gnu::always_inline]] void operator()(Cause cause, uint64_t victim, uint32_t writer) const {
      cache.count_miss(address, size, account, writes, cause);
      cache.write_back(victim, writer);
      if (fetches) cache.send(address, account, Kind::read);
    }
  };
  OnMiss on_miss(uint64_t address, uint32_t size, uint32_t account, bool writes,
                 bool whole = false) {
    return {*this, address, size, account, writes, !writes || (level_.write_fetch && !whole)};
  }

  void access_in_general(const CpuStream& stream, uint64_t address, uint32_t size);
  void serve_in_general(const LineRequest& request);
  void use(uint64_t address, uint32_t size, uint32_t account, Kind kind);
  void learn(uint64_t address, uint32_t account);
  void prefetch(uint64_t address, uint32_t account);
  bool has(uint64_t line) const { return lru_ ? lru_->has(line) : general_->has(line); }
  bool enter(Walker& walker, uint64_t iteration, uint64_t iterations);

  // A bit for each 64th of the line, or for each byte of a shorter one.
  uint64_t bytes_of(uint64_t address, uint32_t size) const;
  void claim(uint64_t address, uint32_t account, uint64_t bytes);
  bool was_lost(uint64_t address, uint32_t size, Tally& tally);

  std::vector<Tally>& tallies_;
  LineRequests sent_;
  std::vector<uint64_t>* claims_ = nullptr;
  uint64_t events_ = 0;
  uint16_t shift_;
  bool plain_;  // an LruCache and nothing else
  std::optional<LruCache> lru_;
  std::unordered_map<uint64_t, uint64_t> lost_;  // line -> the bytes that others wrote since
  machines::CpuLevel level_;
  std::optional<Cache> general_;
  std::optional<ReuseStack> reuse_;
  std::vector<Walker> walkers_;
  std::vector<Crossing> crossings_;
};

}  // namespace perfcast::cachesim
