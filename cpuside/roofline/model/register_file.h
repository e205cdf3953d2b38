// A register file as an LRU stack of floating-point values, loaded or computed. It changes the
// stream of nodes: a load of a value that is still there becomes a register access, and the use of
// one that is not is preceded by its reload, and by its spill if memory has no copy.
#pragma once

#include <memory>
#include <vector>

#include "cpuside/roofline/dag/dag.h"

namespace perfcast::roofline {

class RegisterFile {
 public:
  explicit RegisterFile(uint32_t size) : size_(size) {}

  // The result lasts until the next call. A register access is a `move` that is `fused`.
  std::span<const trace::Node> pass(std::span<const trace::Node> nodes, uint32_t registers);
  uint64_t spills() const { return spills_; }
  void forget_counts() { spills_ = 0; }

 private:
  struct Value {
    uint64_t home = 0;  // the address of its copy in memory, if it has one
    uint16_t bytes = 0;
    uint16_t lanes = 0;
  };
  using Shared = std::shared_ptr<Value>;

  // Gives whether it was there.
  bool bring_to_top(const Shared& value);
  void use(uint32_t operand, const trace::Node& user);

  uint32_t size_;
  std::vector<Shared> stack_;   // the most recent last
  std::vector<Shared> values_;  // by register of the stream
  std::vector<trace::Node> passed_;
  uint64_t spills_ = 0;
};

}  // namespace perfcast::roofline
