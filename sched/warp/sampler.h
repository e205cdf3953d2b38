// Keeps a bounded number of a launch's accesses for a plot (AccessSample).
//
// Each request has a key, a hash of where it stands in its warp. The overview is the requests with
// the lowest keys that fit its budget. Every thread keeps its own lowest, and theirs together hold
// the lowest of all, so the result does not depend on which thread ran what.
#pragma once

#include <vector>

#include "sched/warp/lockstep.h"
#include "sched/warp/result.h"

namespace perfcast::sched {

// The row's accesses that are in bounds, as one request for each reference.
std::vector<Request> requests_of(const Row& row, uint64_t group, uint32_t first_lane,
                                 const trace::Kernel& kernel, const trace::LaunchLayout& layout);

class Sampler {
 public:
  // A row that may be kept, and does not yet have its place in the order.
  struct Candidate {
    uint64_t key = 0;
    uint64_t accesses = 0;
    std::vector<Request> requests;
    uint64_t position = 0;
  };
  // What a warp, or a group whose lanes go one by one, has offered so far.
  struct Offers {
    uint64_t rows = 0;
    uint64_t accesses = 0;
  };

  // The first accesses of each of the `groups` are all kept.
  Sampler(const trace::Kernel& kernel, const trace::LaunchLayout& layout, uint64_t points,
          const std::vector<uint64_t>& groups, unsigned threads);

  // Counts the row, and gives it back with its requests if it may be wanted. `position` is then
  // the number of accesses that this thread was offered before.
  Candidate offer(const Row& row, uint64_t group, uint32_t first_lane, Offers& offers,
                  unsigned thread);
  // A group's rows must come in their order, and from one thread at a time.
  void keep(Candidate candidate, unsigned thread);
  AccessSample finish();

 private:
  struct alignas(64) Pool {
    std::vector<Candidate> lowest;
    uint64_t held = 0;  // accesses
    uint64_t offered = 0;
    uint64_t limit = UINT64_MAX;  // no key from here on can be in the overview
  };
  struct Detail {
    PlottedGroup group;
    std::vector<Candidate> first;
  };

  Detail* detail_of(uint64_t group);
  uint64_t plottable_accesses(const Row& row) const;
  void prune(Pool& pool) const;

  const trace::Kernel& kernel_;
  const trace::LaunchLayout& layout_;
  uint64_t overview_budget_;
  uint64_t group_budget_;
  std::vector<Pool> pools_;
  std::vector<Detail> details_;
};

}  // namespace perfcast::sched
