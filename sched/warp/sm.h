// One SM in the `gpu` order: its resident groups, its warp scheduler and its L1.
//
// Time only decides the order of accesses. The load/store unit takes one line or wavefront at a
// time. A warp issues accesses until one needs data that has not come, and then sleeps. A miss
// needs a free MSHR and a way whose own line has arrived, or the unit stalls; it comes back after
// the latency of the level that serves it, and no faster than the SM's share of the bandwidth.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/hash.h"
#include "sched/warp/group_feed.h"

namespace perfcast::sched {

// What one reference's L1 misses have cost so far.
struct MissCost {
  uint32_t dram_share = 0;  // the share that goes to DRAM, out of 65536
  double cycles_per_byte = 0;
};

class Sm {
 public:
  // Returns an index for Run::group_at, or nothing if no group is waiting.
  using NextGroup = std::function<std::optional<uint64_t>()>;

  Sm(const Run& run, cachesim::FirstLevel& cache, uint64_t seed);

  // Runs the cycles from `start` up to `end`, and perhaps a few more to finish a request.
  void advance(uint64_t start, uint64_t end, const NextGroup& next_group,
               std::span<const MissCost> costs, Tally& tally);

  size_t resident_groups() const { return groups_.size() - idle_groups_.size(); }

 private:
  struct Group {
    GroupFeed feed;
    uint32_t running = 0;  // warps that have not ended
    uint32_t at_barrier = 0;
  };
  struct Warp {
    GroupFeed::Queue* queue;
    Group* group;
    uint32_t number;
    bool at_barrier = false;
    uint8_t overlapping = 0;  // unrolled iterations that it may still begin without waiting
    uint64_t data_time = 0;   // when all its loads will have returned
  };

  void admit(const NextGroup& next_group);
  void run_warp(size_t index, const NextGroup& next_group, Tally& tally);
  void issue(Warp& warp, Tally& tally);
  void keep_sample(GroupFeed::Queue& queue, const Tally& tally);
  uint64_t send_step(const Step& step, ReferenceAction::Kind kind, Tally& tally);
  uint64_t fetch(uint32_t ref, const cachesim::FirstLevel::Effect& effect);
  void release_if_all_arrived(Group& group);
  void retire(Group& group);
  int32_t clock(uint64_t time) const {
    return static_cast<int32_t>(std::min<uint64_t>(time - origin_, INT32_MAX - 1));
  }

  const Run& run_;
  cachesim::FirstLevel& cache_;
  std::span<const MissCost> costs_;
  std::vector<Warp> warps_;     // the oldest first
  std::vector<int32_t> wakes_;  // each warp's wake time after `origin_`, padded for SIMD
  size_t turn_ = 0;
  uint64_t origin_ = 0;
  uint64_t now_ = 0;
  uint64_t issue_slots_ = 0;  // cycles times the issue width
  double link_free_ = 0;
  uint32_t cycles_per_line_;
  uint32_t hit_latency_;
  std::vector<uint64_t> mshrs_;  // when each is free, in a ring
  size_t next_mshr_ = 0;
  base::Random random_;
  std::vector<std::unique_ptr<Group>> groups_;
  std::vector<Group*> idle_groups_;
};

}  // namespace perfcast::sched
