// What runs an instrumented kernel: LLVM's JIT in jit/, or an OpenCL device in pocl/.
#pragma once

#include <memory>
#include <optional>

#include "gpu/replay/memory.h"

namespace perfcast::replay {

// The arguments of trace/kernel/abi.h, for one thread.
struct Arguments {
  const trace::Launch& launch;
  const trace::Kernel& kernel;
  const Plan& plan;
  std::span<uint8_t> memory;
  Pages words;
  Pages lanes;
  Pages records;
  Pages totals;
};

// A kernel that has been given its Arguments.
class Executor {
 public:
  virtual ~Executor() = default;
  // Advances the work-group that the control words name.
  virtual void run() = 0;
  // An engine that works on copies brings these back into the Arguments.
  virtual void fetch_totals() {}
  virtual void fetch_outputs() {}
};

// It holds one program. Every call may throw base::Error.
class Engine {
 public:
  virtual ~Engine() = default;
  virtual std::string name() const = 0;
  // Whether several threads can run work-groups on our memory at once.
  virtual bool shares_memory() const { return true; }
  virtual unsigned threads() const = 0;
  // Comes before `bind`, and may run while the inputs are loaded.
  virtual void compile(const trace::Kernel& kernel) = 0;
  virtual std::unique_ptr<Executor> bind(Arguments& arguments, unsigned thread) = 0;
  // The seconds that the kernel takes without instrumentation, if that was asked for.
  virtual std::optional<double> time(const Inputs& /*inputs*/, const trace::Launch& /*launch*/,
                                     const trace::Kernel& /*kernel*/) {
    return std::nullopt;
  }
};

}  // namespace perfcast::replay
