#include "sched/warp/sampler.h"

#include <algorithm>
#include <tuple>

#include "base/hash.h"
#include "sched/warp/requests.h"

namespace perfcast::sched {
namespace {

using trace::Space;

bool is_plottable(Space space) {
  return space != Space::constant && space != Space::private_memory;
}

uint64_t mix(uint64_t a, uint64_t b) { return base::Random(base::Random(a).next() ^ b).next(); }

}  // namespace

std::vector<Request> requests_of(const Row& row, uint64_t group, uint32_t first_lane,
                                 const trace::Kernel& kernel, const trace::LaunchLayout& layout) {
  const uint32_t site = trace::site_of(row.leader);
  std::vector<Request> requests;
  if (const trace::Site& about = kernel.sites[site];
      about.region > 0 && about.size != 0) {  // the usual case
    const trace::Placement placement = layout.regions[about.region];
    std::vector<int64_t> offsets(row.records.size());
    bool any = false;
    for (size_t lane = 0; lane < offsets.size(); ++lane) {
      const int64_t offset = offset_in(placement, row.records[lane]);
      const bool present =
          trace::site_of(row.records[lane]) == site && fits(offset, about.size, placement);
      offsets[lane] = present ? offset : Request::absent;
      any |= present;
    }
    if (any) requests.push_back({about.first_ref, group, first_lane, std::move(offsets)});
    return requests;
  }
  for (size_t lane = 0; lane < row.records.size(); ++lane) {
    if (trace::site_of(row.records[lane]) != site) continue;
    const Target target = target_of(row.records[lane], kernel, layout);
    if (!target.in_bounds) continue;
    const uint32_t ref = kernel.sites[site].ref(target.region);
    auto request = std::ranges::find(requests, ref, &Request::ref);
    if (request == requests.end()) {
      request = requests.insert(
          request, {ref, group, first_lane, std::vector(row.records.size(), Request::absent)});
    }
    request->offsets[lane] = target.offset;
  }
  return requests;
}

Sampler::Sampler(const trace::Kernel& kernel, const trace::LaunchLayout& layout, uint64_t points,
                 const std::vector<uint64_t>& groups, unsigned threads)
    : kernel_(kernel),
      layout_(layout),
      overview_budget_(points / 2),
      group_budget_(points / 2 / groups.size()),
      pools_(threads) {
  for (const uint64_t group : groups) details_.push_back({{group, 0, true}});
}

Sampler::Detail* Sampler::detail_of(uint64_t group) {
  const auto found = std::ranges::find(details_, group, [](auto& d) { return d.group.group; });
  return found == details_.end() ? nullptr : &*found;
}

uint64_t Sampler::plottable_accesses(const Row& row) const {
  const uint32_t number = trace::site_of(row.leader);
  const trace::Site& site = kernel_.sites[number];
  if (!site.is_access()) return 0;
  const bool known = site.region != trace::Site::any_region;
  if (known && !is_plottable(kernel_.regions[site.region].space)) return 0;
  return std::ranges::count_if(row.records, [&](trace::Record record) {
    return trace::site_of(record) == number &&
           (known ||
            is_plottable(kernel_.regions[target_of(record, kernel_, layout_).region].space));
  });
}

Sampler::Candidate Sampler::offer(const Row& row, uint64_t group, uint32_t first_lane,
                                  Offers& offers, unsigned thread) {
  Pool& pool = pools_[thread];
  Candidate candidate{.accesses = plottable_accesses(row), .position = pool.offered};
  if (candidate.accesses == 0) return candidate;
  candidate.key = mix(mix(group, first_lane), offers.rows++);
  // One row beyond the budget is passed on, which tells `keep` that the group is not complete.
  const bool early = offers.accesses <= group_budget_ && detail_of(group) != nullptr;
  pool.offered += candidate.accesses;
  offers.accesses += candidate.accesses;
  if (!early && candidate.key >= pool.limit) return candidate;
  candidate.requests = requests_of(row, group, first_lane, kernel_, layout_);
  std::erase_if(candidate.requests, [&](const Request& request) {
    return !is_plottable(kernel_.regions[kernel_.refs[request.ref].region].space);
  });
  return candidate;
}

void Sampler::keep(Candidate candidate, unsigned thread) {
  if (Detail* detail = detail_of(candidate.requests[0].group)) {
    PlottedGroup& group = detail->group;
    group.complete = group.complete && group.kept + candidate.accesses <= group_budget_;
    if (group.complete) {
      group.kept += candidate.accesses;
      detail->first.push_back(candidate);
    }
  }
  Pool& pool = pools_[thread];
  if (candidate.key >= pool.limit) return;
  pool.held += candidate.accesses;
  pool.lowest.push_back(std::move(candidate));
  if (pool.held > 2 * overview_budget_) prune(pool);
}

void Sampler::prune(Pool& pool) const {
  std::ranges::sort(pool.lowest, {}, &Candidate::key);
  while (pool.held > overview_budget_) {
    pool.held -= pool.lowest.back().accesses;
    pool.limit = std::min(pool.limit, pool.lowest.back().key);
    pool.lowest.pop_back();
  }
}

AccessSample Sampler::finish() {
  Pool all;
  for (const Pool& pool : pools_) all.limit = std::min(all.limit, pool.limit);
  for (Pool& pool : pools_) {
    all.offered += pool.offered;
    for (Candidate& candidate : pool.lowest) {
      if (candidate.key >= all.limit) continue;
      all.held += candidate.accesses;
      all.lowest.push_back(std::move(candidate));
    }
  }
  prune(all);
  AccessSample sample{.accesses = all.offered, .kept = all.held};
  const auto add = [&](Candidate& candidate, bool in_overview) {
    for (Request& request : candidate.requests)
      sample.requests.push_back({std::move(request), candidate.position, in_overview});
  };
  for (Candidate& candidate : all.lowest) add(candidate, true);
  for (Detail& detail : details_) {
    if (detail.group.kept > 0) sample.groups.push_back(detail.group);
    for (Candidate& candidate : detail.first) {
      if (candidate.key >= all.limit) add(candidate, false);
    }
  }
  std::ranges::sort(sample.requests, {}, [](const PlottedRequest& plotted) {
    return std::tuple(plotted.position, plotted.request.group, plotted.request.ref);
  });
  return sample;
}

}  // namespace perfcast::sched
