// A host trace that a test writes out in memory.
#pragma once

#include <algorithm>
#include <deque>

#include "trace/host/host.h"

namespace perfcast::sched {

struct MadeRun {
  uint64_t iterations = 1;
  std::vector<trace::HostStream> streams;
  bool then_barrier = false;
};
using MadePhase = std::map<uint32_t, std::vector<MadeRun>>;  // by thread

struct MadeProgram {
  trace::HostProcess process{.objects = {{}}};
  std::vector<MadePhase> phases;

  uint32_t add_ref(trace::HostOp op, uint32_t size) {
    process.refs.push_back({static_cast<uint32_t>(process.sites.size()), 0, size});
    process.sites.push_back({op});
    return process.refs.size() - 1;
  }
  // A thread ends after the last phase that has it.
  std::vector<uint32_t> ending_in(size_t phase) const {
    std::vector<uint32_t> threads;
    for (const auto& [thread, runs] : phases.at(phase)) {
      if (std::none_of(phases.begin() + phase + 1, phases.end(),
                       [&](const MadePhase& later) { return later.contains(thread); }))
        threads.push_back(thread);
    }
    return threads;
  }
};

class MadeTrace : public trace::HostTrace {
 public:
  explicit MadeTrace(const MadeProgram& program) : program_(program) {}

  const trace::HostProcess& process() const override { return program_.process; }
  double progress() const override { return 0; }
  std::vector<trace::HostCursor*> next_phase() override {
    if (phase_ == program_.phases.size()) return {};
    cursors_.clear();
    std::vector<trace::HostCursor*> cursors;
    for (const auto& [thread, runs] : program_.phases[phase_++])
      cursors.push_back(&cursors_.emplace_back(thread, runs));
    return cursors;
  }
  std::vector<uint32_t> take_ended() override {
    return phase_ > 1 ? program_.ending_in(phase_ - 2) : std::vector<uint32_t>();
  }

 private:
  class Cursor : public trace::HostCursor {
   public:
    Cursor(uint32_t thread, std::span<const MadeRun> runs) : thread_(thread), runs_(runs) {}
    uint32_t thread() const override { return thread_; }
    std::optional<trace::HostRun> next() override {
      if (runs_.empty()) return std::nullopt;
      const MadeRun& run = runs_.front();
      runs_ = runs_.subspan(1);
      return trace::HostRun{run.iterations, run.streams, run.then_barrier};
    }

   private:
    uint32_t thread_;
    std::span<const MadeRun> runs_;
  };

  const MadeProgram& program_;
  size_t phase_ = 0;
  std::deque<Cursor> cursors_;
};

}  // namespace perfcast::sched
