// A list of nodes as a source, and a core with nothing limited.
#pragma once

#include <algorithm>

#include "cpuside/roofline/model/analyse.h"

namespace perfcast::roofline {

class ScriptedDag final : public trace::DagSource {
 public:
  ScriptedDag() { program_ = {{{}}, std::vector<uint32_t>(8), 1}; }

  // Each gives its result's register.
  uint32_t add(trace::Node node) {
    node.result = program_.registers++;
    nodes.push_back(node);
    return node.result;
  }
  uint32_t op(trace::Work work, uint32_t a = 0, uint32_t b = 0, uint32_t c = 0) {
    return add({.work = work, .floating = work < trace::Work::integer, .operands = {a, b, c}});
  }
  uint32_t load(uint64_t address, uint32_t pointer = 0, uint16_t bytes = 8) {
    return add({.work = trace::Work::load,
                .floating = true,
                .bytes = bytes,
                .operands = {pointer},
                .address = address});
  }
  void store(uint64_t address, uint32_t value, uint16_t bytes = 8) {
    add({.work = trace::Work::store,
         .floating = true,
         .bytes = bytes,
         .operands = {0, value},
         .address = address});
  }

  Analysis on(const machines::Core& core, bool sensitivity = false) {
    next_ = 0;
    return analyse(*this, {&core, 1}, {sensitivity, 2})[0];
  }

  std::span<const trace::Node> next() override {
    const size_t count = std::min<size_t>(97, nodes.size() - next_);
    next_ += count;
    return std::span(nodes).subspan(next_ - count, count);
  }
  const trace::DagProgram& program() const override { return program_; }

  std::vector<trace::Node> nodes;

 private:
  trace::DagProgram program_;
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
