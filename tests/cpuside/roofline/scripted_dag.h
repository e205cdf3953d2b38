// A list of nodes as a source, and a core with nothing limited.
#pragma once

#include <algorithm>

#include "cpuside/roofline/model/analyse.h"

namespace perfcast::roofline {

class ScriptedDag final : public DagSource {
 public:
  ScriptedDag() { program_ = {{{}}, std::vector<uint32_t>(8), 1}; }

  // Each gives its result's register.
  uint32_t add(Node node) {
    node.result = program_.registers++;
    nodes.push_back(node);
    return node.result;
  }
  uint32_t op(Opcode opcode, uint32_t a = 0, uint32_t b = 0, uint32_t c = 0) {
    return add({.opcode = opcode, .floating = opcode < Opcode::integer, .operands = {a, b, c}});
  }
  uint32_t load(uint64_t address, uint32_t pointer = 0, uint16_t bytes = 8) {
    return add({.opcode = Opcode::load,
                .floating = true,
                .bytes = bytes,
                .operands = {pointer},
                .address = address});
  }
  void store(uint64_t address, uint32_t value, uint16_t bytes = 8) {
    add({.opcode = Opcode::store,
         .floating = true,
         .bytes = bytes,
         .operands = {0, value},
         .address = address});
  }

  Analysis on(const machines::Core& core, bool sensitivity = false) {
    next_ = 0;
    return analyse(*this, {&core, 1}, {sensitivity, 2})[0];
  }

  std::span<const Node> next() override {
    const size_t count = std::min<size_t>(97, nodes.size() - next_);
    next_ += count;
    return std::span(nodes).subspan(next_ - count, count);
  }
  const DagProgram& program() const override { return program_; }

  std::vector<Node> nodes;

 private:
  DagProgram program_;
  size_t next_ = 0;
};

inline machines::Core unlimited_core() {
  machines::Core core{.line = 8};
  for (size_t i = 0; i <= static_cast<size_t>(machines::Unit::memory); ++i)
    core.units[i].exists = true;
  core.unit(machines::Unit::registers).latency = 0;
  return core;
}

}  // namespace perfcast::roofline
