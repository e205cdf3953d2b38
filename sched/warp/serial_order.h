// What the orders without time share. They run one work-group after another, group g on SM
// g mod sms.
#pragma once

#include "sched/warp/run.h"

namespace perfcast::sched {

// One work-group's lanes, for an order in which each work-item's accesses stand alone.
class Lanes {
 public:
  // `index` is for Run::group_at.
  Lanes(Run& run, uint64_t index);

  // Sends the lane's next access to the caches. False if it came to a barrier or its end instead.
  bool step(uint32_t lane);
  // Whether it has used up the records that replay has given it so far.
  bool is_drained(uint32_t lane) const { return queues_[lane].empty(); }
  bool has_ended(uint32_t lane) const { return is_drained(lane) && finished_[lane]; }

 private:
  void pull();
  void access(uint32_t lane, trace::Record record);

  Run& run_;
  uint64_t index_;
  uint64_t group_ = run_.group_at(index_);
  uint32_t first_ref_ = run_.place_of(index_).first_ref;
  std::unique_ptr<trace::GroupCursor> cursor_ = run_.source.open(group_);
  cachesim::Geometry geometry_{run_.machine};
  std::vector<std::deque<trace::Record>> queues_;
  std::vector<bool> finished_;
  Sampler::Offers offers_;
  std::vector<uint64_t> addresses_;
  std::vector<cachesim::Segment> segments_;
};

// Forms and counts the warps' requests, with a group's warps in lockstep. If `to_caches`, it also
// sends them to the caches.
void run_requests(Run& run, bool to_caches);

// `round` steps some of the `running` lanes, and removes each whose step returns false. It is
// called until none is left, and then anew for the code after the barrier.
using Round = std::function<void(Lanes& lanes, std::vector<uint32_t>& running)>;
void run_lane_order(Run& run, const Round& round);

}  // namespace perfcast::sched
