#include "sched/warp/sm.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/vectorised.h"

namespace perfcast::sched {
namespace {

using Kind = ReferenceAction::Kind;

constexpr int32_t never = INT32_MAX;
constexpr size_t block = 32;  // `wakes_` is a whole number of these

// The first awake warp from `start` on, wrapping around. Returns `count` if all sleep.
PERFCAST_VECTORISED size_t first_awake(const int32_t* wakes, size_t count, size_t start,
                                       int32_t now) {
  size_t first = start - start % block;
  uint32_t wanted = ~0U << start % block;
  for (size_t tried = 0; tried <= count; tried += block, first += block, wanted = ~0U) {
    if (first == count) first = 0;
    uint32_t awake = 0;
    for (uint32_t i = 0; i < block; ++i) awake |= wakes[first + i] <= now ? 1U << i : 0;
    if ((awake & wanted) != 0) return first + __builtin_ctz(awake & wanted);
  }
  return count;
}

PERFCAST_VECTORISED int32_t earliest(const int32_t* wakes, size_t count) {
  int32_t least = never;
  for (size_t i = 0; i < count; ++i) least = wakes[i] < least ? wakes[i] : least;
  return least;
}

}  // namespace

Sm::Sm(const Run& run, cachesim::FirstLevel& cache, uint64_t seed)
    : run_(run),
      cache_(cache),
      wakes_((size_t{run.occupancy.groups} * run.occupancy.warps_per_group + block - 1) / block *
                 block,
             never),
      cycles_per_line_(
          std::ceil(run.machine.levels[0].line / run.machine.levels[0].bytes_per_cycle)),
      hit_latency_(run.machine.levels[0].latency),
      mshrs_(run.machine.levels[0].mshrs),
      random_(seed) {}

void Sm::advance(uint64_t start, uint64_t end, const NextGroup& next_group,
                 std::span<const MissCost> costs, Tally& tally) {
  for (int32_t& wake : wakes_) {
    if (wake != never)
      wake =
          static_cast<int32_t>(std::max<int64_t>(0, wake - static_cast<int64_t>(start - origin_)));
  }
  origin_ = start;
  now_ = std::max(now_, start);
  costs_ = costs;
  admit(next_group);
  const bool round_robin = run_.machine.scheduler == machines::Scheduler::round_robin;
  while (now_ < end && !warps_.empty()) {
    const size_t index =
        first_awake(wakes_.data(), wakes_.size(), round_robin ? turn_ : 0, clock(now_));
    if (index == wakes_.size()) {
      now_ = std::min(end, origin_ + earliest(wakes_.data(), wakes_.size()));
      continue;
    }
    turn_ = index + 1 < warps_.size() ? index + 1 : 0;
    run_warp(index, next_group, tally);
  }
}

void Sm::admit(const NextGroup& next_group) {
  while (resident_groups() < run_.occupancy.groups) {
    const std::optional<uint64_t> number = next_group();
    if (!number) return;
    if (idle_groups_.empty()) {
      idle_groups_.push_back(
          groups_.emplace_back(new Group{GroupFeed(run_, /*whole=*/false, /*samples=*/true)})
              .get());
    }
    Group* group = idle_groups_.back();
    idle_groups_.pop_back();
    group->feed.open(*number);
    group->running = group->feed.size();
    for (uint32_t i = 0; i < group->running; ++i) {
      wakes_[warps_.size()] = clock(now_);
      warps_.push_back({&group->feed.queue(i), group, i});
    }
  }
}

[[gnu::always_inline]] inline void Sm::run_warp(size_t index, const NextGroup& next_group,
                                                Tally& tally) {
  Warp& warp = warps_[index];
  Group& group = *warp.group;
  for (uint32_t issued = 0;; ++issued) {
    const bool ended = warp.queue->next == warp.queue->end && !group.feed.fill(warp.number, tally);
    const ReferenceAction* action = ended ? nullptr : &run_.actions[warp.queue->next->ref];
    const bool waits = ended || (action->waits_for_loads &&
                                 !(action->unrolling_hides_wait && warp.overlapping > 0));
    if (waits && warp.data_time > now_) {
      wakes_[index] = clock(warp.data_time);
      return;
    }
    if (ended || action->kind == Kind::barrier) {
      wakes_[index] = never;
      if (ended) {
        --group.running;
      } else {
        ++warp.queue->next;
        warp.at_barrier = true;
        ++group.at_barrier;
        ++now_;  // so that a loop of barriers takes time too
      }
      release_if_all_arrived(group);
      if (group.running > 0) return;
      retire(group);
      ++now_;
      admit(next_group);
      return;
    }
    if (issued > 0 && (waits || issued == run_.machine.burst)) return;
    if (action->waits_for_loads)
      warp.overlapping =
          !action->unrolling_hides_wait ? 0 : (waits ? run_.machine.unroll : warp.overlapping) - 1;
    issue(warp, tally);
  }
}

[[gnu::always_inline]] inline void Sm::issue(Warp& warp, Tally& tally) {
  const Step* step = warp.queue->next;
  const ReferenceAction& action = run_.actions[step->ref];
  if (step->sampled != 0) [[unlikely]]
    keep_sample(*warp.queue, tally);
  // The instructions that lead up to the access share the SM's issue slots with all other warps'.
  const uint32_t width = run_.machine.issue_width;
  issue_slots_ = std::max(issue_slots_, now_ * width) + action.instructions;
  if (issue_slots_ > (warp.data_time + 1) * width) warp.data_time = issue_slots_ / width;

  uint64_t done = 0;
  if (action.kind == Kind::local) {
    now_ += std::max(1U, step->segment.granules);
    done = now_ + run_.machine.local.latency;
    ++step;
  } else {
    // A scattered request will mostly miss.
    if (step[0].last == 0 && step[1].last == 0) {
      for (const Step* later = step; later++->last == 0;) cache_.prefetch(later->segment);
    }
    do {
      // Most steps are read hits, which take this path without a call.
      const cachesim::Arrival* hit =
          action.kind == Kind::read
              ? cache_.try_read(step->segment, step->ref, now_, tally.first_level)
              : nullptr;
      done = std::max(done, hit != nullptr ? hit->time : send_step(*step, action.kind, tally));
      now_ += cycles_per_line_;
    } while (step++->last == 0);
    done = std::max(done, now_ + hit_latency_);
  }
  warp.queue->next = step;
  __builtin_prefetch(step + 8);  // every other warp has its turn before this one needs it
  if (action.returns_data) warp.data_time = std::max(warp.data_time, done);
}

void Sm::keep_sample(GroupFeed::Queue& queue, const Tally& tally) {
  queue.candidates.front().position = now_;
  run_.sampler->keep(std::move(queue.candidates.front()), tally.thread);
  queue.candidates.pop_front();
}

// Returns the cycle at which the line's data, if any, is there.
uint64_t Sm::send_step(const Step& step, Kind kind, Tally& tally) {
  const cachesim::FirstLevel::Effect effect = send(cache_, kind, step, now_, tally);
  const uint64_t fetched =
      (effect.fetched_bytes | effect.sent_bytes) != 0 ? fetch(step.ref, effect) : 0;
  return effect.arrival != nullptr ? effect.arrival->time : fetched;
}

// Uses the link to the shared levels. Returns the cycle at which the data, if any, comes back.
[[gnu::always_inline]] inline uint64_t Sm::fetch(uint32_t ref,
                                                 const cachesim::FirstLevel::Effect& effect) {
  const machines::Gpu& machine = run_.machine;
  const MissCost& cost = costs_[ref];
  uint64_t& mshr = mshrs_[next_mshr_];
  if (++next_mshr_ == mshrs_.size()) next_mshr_ = 0;
  now_ = std::max({now_, mshr, effect.way_free_at});
  // Signed, since only those conversions are single instructions.
  link_free_ = std::max(link_free_, static_cast<double>(static_cast<int64_t>(now_))) +
               (effect.fetched_bytes + effect.sent_bytes) * cost.cycles_per_byte;
  mshr = static_cast<int64_t>(link_free_);
  if (effect.fetched_bytes == 0) return 0;
  const uint64_t chance = random_.next();
  const machines::CacheLevel& second = machine.levels[machine.levels.size() > 1 ? 1 : 0];
  mshr += (chance & 0xffff) < cost.dram_share ? machine.dram_latency : second.latency;
  mshr += (chance >> 32) * (second.jitter + 1) >> 32;
  if (effect.arrival != nullptr) effect.arrival->time = std::max(effect.arrival->time, mshr);
  return mshr;
}

void Sm::release_if_all_arrived(Group& group) {
  if (group.at_barrier == 0 || group.at_barrier < group.running) return;
  group.at_barrier = 0;
  for (size_t i = 0; i < warps_.size(); ++i) {
    if (warps_[i].group == &group && std::exchange(warps_[i].at_barrier, false))
      wakes_[i] = clock(now_);
  }
}

void Sm::retire(Group& group) {
  const auto first = std::ranges::find(warps_, &group, &Warp::group) - warps_.begin();
  const auto count = static_cast<ptrdiff_t>(group.feed.size());
  warps_.erase(warps_.begin() + first, warps_.begin() + first + count);
  std::rotate(wakes_.begin() + first, wakes_.begin() + first + count, wakes_.end());
  turn_ = static_cast<size_t>(first) < warps_.size() ? first : 0;
  idle_groups_.push_back(&group);
}

}  // namespace perfcast::sched
