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

  // The result is valid until the next call. In it, a register access is a `fused` move.
  std::span<const Node> rewrite(std::span<const Node> nodes, uint32_t registers);
  uint64_t spills() const { return spills_; }
  void forget_counts() { spills_ = 0; }

 private:
  struct Value {
    uint64_t address = 0;  // of its copy in memory, if it has one
    uint16_t bytes = 0;
    uint16_t lanes = 0;
  };
  using ValuePtr = std::shared_ptr<Value>;

  // Returns whether the value was in a register already.
  bool bring_to_top(const ValuePtr& value);
  void use(uint32_t operand, const Node& user);

  uint32_t size_;
  std::vector<ValuePtr> stack_;   // the most recent last
  std::vector<ValuePtr> values_;  // by register of the stream
  std::vector<Node> rewritten_;
  uint64_t spills_ = 0;
};

}  // namespace perfcast::roofline
