// One work-group's steps, warp by warp, pulled from its cursor whenever a warp runs out.
#pragma once

#include <memory>
#include <optional>

#include "sched/warp/run.h"

namespace perfcast::sched {

class GroupFeed {
 public:
  struct Queue {
    const Step* next = nullptr;
    const Step* end = nullptr;
    std::vector<Step> steps;
    Sampler::Offers offers;
    std::deque<Sampler::Candidate> candidates;
  };

  // With `whole`, the group's warps keep in step with each other and share queue 0.
  GroupFeed(const Run& run, bool whole);
  // Begins a group, keeping the memory of the one before.
  void open(uint64_t group);

  size_t size() const { return warps_.size(); }
  Queue& queue(size_t warp) { return queues_[warp]; }
  // Makes the queue hold a step, unless the warp has ended.
  bool fill(size_t warp, Tally& tally) {
    while (queues_[warp].next == queues_[warp].end) {
      if (warps_[warp].finished()) return false;
      pull(tally);
    }
    return true;
  }

 private:
  void pull(Tally& tally);

  const Run& run_;
  bool whole_;
  uint64_t group_ = 0;
  std::unique_ptr<trace::GroupCursor> cursor_;
  std::optional<RaceDetector> races_;
  std::vector<Lockstep> warps_;
  std::vector<Queue> queues_;
  uint32_t lanes_ = 0;
};

}  // namespace perfcast::sched
