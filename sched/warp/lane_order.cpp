#include "sched/warp/lane_order.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <optional>

namespace perfcast::sched {
namespace {

using trace::Op;
using trace::Record;

// Each lane's records, pulled when it has none.
class LaneQueues {
 public:
  LaneQueues(trace::GroupCursor& cursor, uint32_t lanes, uint32_t room)
      : cursor_(cursor), room_(room), queues_(lanes), finished_(lanes) {}

  bool has_ended(uint32_t lane) const { return queues_[lane].empty() && finished_[lane]; }
  bool is_empty(uint32_t lane) const { return queues_[lane].empty(); }

  std::optional<Record> pop(uint32_t lane) {
    while (queues_[lane].empty()) {
      if (finished_[lane]) return std::nullopt;
      pull();
    }
    const Record record = queues_[lane].front();
    queues_[lane].pop_front();
    return record;
  }

 private:
  void pull() {
    std::vector<uint32_t> room(queues_.size());
    for (size_t lane = 0; lane < room.size(); ++lane)
      room[lane] = queues_[lane].size() < room_ ? room_ : 0;
    const trace::Chunk chunk = cursor_.advance(room, 0);
    for (size_t lane = 0; lane < room.size(); ++lane) {
      for (size_t i = 0; i < chunk.count(lane); ++i)
        queues_[lane].push_back(chunk.records[i * chunk.pitch + lane]);
      finished_[lane] = chunk.counts[lane] >= trace::Chunk::finished;
    }
  }

  trace::GroupCursor& cursor_;
  uint32_t room_;
  std::vector<std::deque<Record>> queues_;
  std::vector<bool> finished_;
};

}  // namespace

void visit_lanes(trace::GroupCursor& cursor, uint32_t lanes, uint32_t room,
                 const trace::Kernel& kernel, Order order, base::Random& random,
                 const std::function<void(uint32_t, Record)>& visit) {
  LaneQueues queues(cursor, lanes, room);
  // Visits the lane's next access. False if it has come to a barrier or its end instead.
  const auto step = [&](uint32_t lane) {
    while (const std::optional<Record> record = queues.pop(lane)) {
      const Op op = kernel.sites[trace::site_of(*record)].op;
      if (op == Op::next_iteration) continue;
      if (op != Op::barrier) visit(lane, *record);
      return op != Op::barrier;
    }
    return false;
  };
  // One lane's turn, and whether it needs another in this phase.
  const auto turn = [&](uint32_t lane) {
    while (step(lane)) {
      if (order == Order::rr || (order == Order::none && queues.is_empty(lane))) return true;
    }
    return false;
  };

  std::vector<uint32_t> living(lanes);
  std::iota(living.begin(), living.end(), 0);
  while (!living.empty()) {
    std::vector<uint32_t> running = living;
    while (!running.empty()) {
      if (order != Order::rand) {
        std::erase_if(running, std::not_fn(turn));
      } else if (uint32_t& lane = running[random.below(running.size())]; !step(lane)) {
        lane = running.back();
        running.pop_back();
      }
    }
    std::erase_if(living, [&](uint32_t lane) { return queues.has_ended(lane); });
  }
}

}  // namespace perfcast::sched
