// The orders without time, which run one group after another.

#include "sched/warp/group_feed.h"
#include "sched/warp/lane_order.h"

namespace perfcast::sched {
namespace {

void send_through(Run& run, uint64_t index, const Step& step) {
  cachesim::FirstLevel& cache = run.first_levels[index % run.first_levels.size()];
  send(cache, run.actions[step.ref].kind, step, 0, run.tallies[0]);
  run.shared.access(cache.transfers());
  cache.transfers().clear();
}

// Counts the requests, and if `cached` sends them to the caches.
void run_requests(Run& run, bool cached) {
  run.start_source(1);
  GroupFeed feed(run, true);
  for (uint64_t index = 0; index < run.groups; ++index) {
    run.progress(static_cast<double>(index) / run.groups / (cached ? 1 : 2));
    feed.open(run.group_at(index));
    for (GroupFeed::Queue& queue = feed.queue(0); feed.fill(0, run.tallies[0]); ++queue.next) {
      if (cached) send_through(run, index, *queue.next);
    }
  }
}

void run_lanes(Run& run) {
  run.start_source(1);
  const cachesim::Geometry geometry(run.machine);
  base::Random random(run.options.seed);
  std::vector<uint64_t> addresses;
  std::vector<cachesim::Segment> segments;
  for (uint64_t index = 0; index < run.groups; ++index) {
    run.progress(0.5 + static_cast<double>(index) / run.groups / 2);
    const uint64_t group = run.group_at(index);
    Sampler::Offers offers;
    const auto visit = [&](uint32_t lane, trace::Record record) {
      if (run.sampler) {
        Sampler::Candidate candidate =
            run.sampler->offer({{&record, 1}, record}, group, lane, offers, 0);
        if (!candidate.requests.empty()) run.sampler->keep(std::move(candidate), 0);
      }
      const Target target = target_of(record, run.kernel, run.layout);
      if (!target.in_bounds) return;
      addresses.clear();
      add_addresses(target, run.layout.regions[target.region], addresses);
      cachesim::coalesce(addresses, target.size, geometry, segments);
      const uint32_t ref = run.kernel.sites[trace::site_of(record)].ref(target.region);
      for (const cachesim::Segment& segment : segments) send_through(run, index, {segment, ref});
    };
    visit_lanes(*run.source.open(group), run.layout.lanes(group), run.room, run.kernel,
                run.options.order, random, visit);
  }
}

}  // namespace

// Requests are a matter of warps in any order, and keeping a warp's lanes until the last has had
// its turn would take memory without limit. So the orders of single lanes run the launch twice.
void run_plain_order(Run& run) {
  const Stopwatch watch(run.tallies[0].stages.first_level);
  run_requests(run, run.options.order == Order::coalesced);
  if (run.options.order != Order::coalesced) run_lanes(run);
}

}  // namespace perfcast::sched
