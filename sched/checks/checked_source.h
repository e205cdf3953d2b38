// Checks every work-group that a simulation runs, at little cost. docs/gpu/checks.md has the
// limits.
//
// While the simulation pulls a group's records, this hashes those of local memory and barriers, and
// marks those of written buffers in a shadow. Afterwards it runs one group for each hash through
// the exact finder, and all of them again only if the shadow has a suspect.
#pragma once

#include <functional>
#include <mutex>
#include <unordered_map>

#include "sched/checks/shadow.h"
#include "sched/warp/result.h"

namespace perfcast::sched {

class CheckedSource final : public trace::AccessSource {
 public:
  CheckedSource(trace::AccessSource& source, const trace::Kernel& kernel,
                const trace::LaunchLayout& layout);

  bool parallel() const override { return source_.parallel(); }
  void start(uint64_t open_groups, uint32_t quota) override;
  std::unique_ptr<trace::GroupCursor> open(uint64_t group) override;
  void limit_loops(uint64_t iterations) override { source_.limit_loops(loop_limit_ = iterations); }
  trace::Arithmetic arithmetic() override { return source_.arithmetic(); }

  // What one start of the source showed. Of several, the one with most accesses counts.
  struct Survey {
    uint64_t loop_limit = UINT64_MAX;
    uint64_t records = 0;
    std::vector<uint64_t> groups;
    std::unordered_map<uint64_t, uint64_t> group_by_hash;  // the lowest
    std::set<uint64_t> suspects;
  };

  using SourceMaker = std::function<trace::AccessSource*()>;
  // Restarts the source. `with_data` gives the same launch with telling values in all its buffers,
  // by which stores of one value are told from a race. Without it, those in local memory count as
  // one.
  std::vector<Hazard> find_hazards(const SourceMaker& with_data, unsigned threads);

 private:
  class Cursor;
  void end_survey();

  trace::AccessSource& source_;
  CheckScope scope_;
  uint64_t loop_limit_ = UINT64_MAX;
  uint64_t pages_per_group_ = 0;
  std::mutex mutex_;
  GlobalShadow shadow_;
  Survey current_;
  Survey largest_;
};

}  // namespace perfcast::sched
