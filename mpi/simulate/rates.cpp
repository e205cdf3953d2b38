// A region is an outermost loop without calls, or the rest of a function. Sampling divides a
// stretch's time among its regions. A measured rank's data is fetched back into the caches after
// other ranks have run. Sizes that do equal work on a similar amount of memory share the rates of
// the least disturbed one.

#include "mpi/simulate/rates.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace perfcast::mpi {
namespace {

// A region with few samples leans towards the mean rate, as if this many more had been taken and
// had fallen where the instructions are.
constexpr double prior_samples = 16;
constexpr int refinements = 3;
constexpr size_t least_for_median = 5;
constexpr double least_spread = 0.03;
constexpr size_t most_added_ranks = 4;
constexpr double notable_share = 0.02;
constexpr double equal_work = 1.25;
constexpr double equal_footprint = 1.5;
constexpr double cached_bytes = 1 << 20;

bool are_within(double factor, double a, double b) { return a <= factor * b && b <= factor * a; }

// Of one segment.
struct Run {
  double seconds;
  double repeats;
};

// Times near the median differ by chance. Others are other work, such as a library's.
void steady(std::vector<Run>& runs) {
  std::ranges::sort(runs, {}, &Run::seconds);
  const double median = runs[runs.size() / 2].seconds;
  for (Run& run : runs) {
    if (runs.size() >= least_for_median && are_within(2, run.seconds, median)) run.seconds = median;
  }
}

// Shares each segment's time among its regions, as their present costs suggest.
void refine(Rates& rates, const Trace& trace, const std::map<uint32_t, double>& seconds) {
  std::vector<double> shares(rates.regions.size());
  for (const auto& [segment, measured] : seconds) {
    const auto expected = [&](const Trace::Work& work) {
      return rates.regions[work.region].cost * work.instructions;
    };
    double total = 0;
    for (const Trace::Work& work : trace.segments[segment].work) total += expected(work);
    for (const Trace::Work& work : trace.segments[segment].work)
      shares[work.region] += measured * expected(work) / total;
  }
  for (size_t i = 0; i < shares.size(); ++i) {
    if (shares[i] > 0) rates.regions[i].cost = shares[i] / rates.regions[i].instructions;
  }
}

}  // namespace

std::vector<double> Rates::costs() const {
  std::vector<double> all;
  for (const Region& region : regions) all.push_back(region.cost);
  return all;
}

double measured_seconds(const Trace& trace) {
  double sum = 0;
  for (const Trace::Rank& rank : trace.ranks)
    sum = std::accumulate(rank.seconds.begin(), rank.seconds.end(), sum);
  return sum;
}

bool keep_least(Trace& trace, const Trace& again) {
  const auto is_same = [](const Trace::Rank& a, const Trace::Rank& b) {
    return a.instructions == b.instructions && a.seconds.size() == b.seconds.size();
  };
  if (!std::ranges::equal(trace.ranks, again.ranks, is_same) ||
      trace.regions.size() != again.regions.size())
    return false;
  for (size_t rank = 0; rank < trace.ranks.size(); ++rank) {
    std::vector<float>& seconds = trace.ranks[rank].seconds;
    for (size_t i = 0; i < seconds.size(); ++i)
      seconds[i] = std::min(seconds[i], again.ranks[rank].seconds[i]);
  }
  for (size_t i = 0; i < trace.regions.size(); ++i)
    trace.regions[i].samples += again.regions[i].samples;
  return true;
}

std::vector<uint32_t> ranks_with_other_code(const Trace& trace) {
  std::vector<bool> known(trace.regions.size());
  const auto learn = [&](uint32_t rank) {
    for (const Trace::Event& event : trace.ranks[rank].events) {
      for (const Trace::Work& work : trace.segments[event.segment].work) known[work.region] = true;
    }
  };
  std::ranges::for_each(trace.measured_ranks, learn);
  const double most =
      std::ranges::max_element(trace.ranks, {}, &Trace::Rank::instructions)->instructions;
  std::vector<uint32_t> added;
  while (added.size() < most_added_ranks) {
    std::vector<double> by_segment;
    for (const Trace::Segment& segment : trace.segments) {
      double& sum = by_segment.emplace_back();
      for (const Trace::Work& work : segment.work)
        sum += known[work.region] ? 0 : work.instructions;
    }
    std::vector<double> by_rank;
    for (const Trace::Rank& rank : trace.ranks) {
      double& sum = by_rank.emplace_back();
      for (const Trace::Event& event : rank.events) sum += by_segment[event.segment];
    }
    const auto worst = std::ranges::max_element(by_rank);
    if (*worst <= notable_share * most) break;
    learn(added.emplace_back(worst - by_rank.begin()));
  }
  return added;
}

Rates rates_of(const Trace& trace, std::vector<double> totals) {
  Rates rates{std::vector<Rates::Region>(trace.regions.size())};
  std::map<uint32_t, std::vector<Run>> times;  // by segment
  double instructions = 0;
  for (const Trace::Rank& rank : trace.ranks) {
    if (!rank.seconds.empty()) rates.peak_bytes = std::max(rates.peak_bytes, rank.peak_bytes);
    for (size_t i = 0; i < rank.seconds.size(); ++i) {
      const double repeats = trace.repeats_of(rank, i);
      times[rank.events[i].segment].push_back({rank.seconds[i], repeats});
      for (const Trace::Work& work : trace.segments[rank.events[i].segment].work) {
        rates.regions[work.region].instructions += repeats * work.instructions;
        rates.regions[work.region].visits += repeats;
        instructions += repeats * work.instructions;
      }
    }
  }
  std::map<uint32_t, double> seconds;
  double total = 1e-9;
  for (auto& [segment, runs] : times) {
    steady(runs);
    for (const Run& run : runs) {
      rates.seconds += run.seconds;
      seconds[segment] += run.repeats * run.seconds;
      total += run.repeats * run.seconds;
    }
  }
  double samples = 0;
  for (size_t i = 0; i < trace.regions.size(); ++i)
    samples += rates.regions[i].instructions > 0 ? trace.regions[i].samples : 0;
  rates.seconds = std::max(rates.seconds, 1e-9);
  for (size_t i = 0; i < trace.regions.size(); ++i) {
    const double own = rates.regions[i].instructions;
    rates.regions[i].cost =
        own == 0 ? total / std::max(instructions, 1.0)
                 : total * (trace.regions[i].samples + prior_samples * own / instructions) /
                       (samples + prior_samples) / own;
  }
  for (int i = 0; i < refinements; ++i) refine(rates, trace, seconds);
  std::ranges::sort(totals);
  rates.spread = std::max(least_spread, std::abs(totals[totals.size() / 2] / rates.seconds - 1));
  return rates;
}

// The regions are compared together: each one's share of a segment is only an estimate, so the
// least for each would be too little for all.
void share_rates(std::span<Rates* const> all) {
  for (Rates* own : all) {
    for (const Rates* other : all) {
      if (own->regions.size() != other->regions.size() ||
          !are_within(equal_footprint, own->peak_bytes + cached_bytes,
                      other->peak_bytes + cached_bytes))
        continue;
      std::vector<size_t> equal;
      double gain = 0;
      for (size_t i = 0; i < own->regions.size(); ++i) {
        const Rates::Region& a = own->regions[i];
        const Rates::Region& b = other->regions[i];
        if (a.visits == 0 || b.visits == 0 ||
            !are_within(equal_work, a.instructions / a.visits, b.instructions / b.visits))
          continue;
        equal.push_back(i);
        gain += a.instructions * (a.cost - b.cost);
      }
      if (gain <= 0) continue;
      for (const size_t i : equal) own->regions[i].cost = other->regions[i].cost;
    }
  }
}

}  // namespace perfcast::mpi
