// Runs one recorded launch again, instrumented, a work-group at a time and only as far as asked.
#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "gpu/replay/memory.h"
#include "trace/kernel/replayed.h"

namespace perfcast::replay {

class Replay final : public trace::AccessSource {
 public:
  // All the arguments must outlive it. Throws base::Error if the launch does not suit the kernel.
  Replay(const Device& device, const Program& program, const base::Path& recording,
         const trace::Launch& launch, const trace::Kernel& kernel);
  ~Replay() override;

  const Plan& plan() const { return plan_; }

  bool parallel() const override { return plan_.independent_groups && device_.shares_memory(); }
  void start(uint64_t open_groups, uint32_t quota) override;
  std::unique_ptr<trace::GroupCursor> open(uint64_t group) override;

  // Runs a kernel that was compiled with Mode::count, and returns each reference's accesses.
  std::vector<uint64_t> count(const std::function<void(double)>& progress);

  // These two cover the groups that have run since `start`.
  trace::Arithmetic arithmetic();
  trace::Verdict check_outputs(double tolerance);

 private:
  class Cursor;
  struct Runner;

  Runner& runner(unsigned thread);
  uint64_t take_state();
  void return_state(uint64_t offset);
  uint64_t total(size_t index);

  const Device& device_;
  const Program& program_;
  const base::Path& recording_;
  const trace::Launch& launch_;
  const trace::Kernel& kernel_;
  Plan plan_;
  uint32_t max_records_ = 0;
  std::optional<Pages> memory_;  // the plan's bytes, then the state of each open group
  std::vector<std::unique_ptr<Runner>> runners_;
  std::mutex states_mutex_;
  std::vector<uint64_t> free_states_;
};

}  // namespace perfcast::replay
