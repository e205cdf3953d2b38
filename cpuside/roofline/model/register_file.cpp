#include "cpuside/roofline/model/register_file.h"

#include <algorithm>

namespace perfcast::roofline {

using trace::Node;
using trace::Work;

bool RegisterFile::bring_to_top(const Shared& value) {
  const bool was_there = std::erase(stack_, value) > 0;
  if (stack_.size() == size_) stack_.erase(stack_.begin());
  stack_.push_back(value);
  return was_there;
}

// A spill is made only when it turns out to be needed, so dead values cost nothing.
void RegisterFile::use(uint32_t operand, const Node& user) {
  constexpr uint64_t spill_area = 1ULL << 62;
  constexpr uint64_t spill_slots = 64;
  const Shared value = values_[operand];
  if (!value || bring_to_top(value)) return;
  Node move{.floating = true,
            .lanes = value->lanes,
            .bytes = value->bytes,
            .instruction = user.instruction};
  if (value->home == 0) {
    value->home = spill_area + spills_++ % spill_slots * std::max<uint64_t>(value->bytes, 8);
    Node& spill = passed_.emplace_back(move);
    spill.work = Work::store;
    spill.operands = {0, operand};
    spill.address = value->home;
  }
  move.work = Work::load;
  move.result = operand;
  move.address = value->home;
  passed_.push_back(move);
}

std::span<const Node> RegisterFile::pass(std::span<const Node> nodes, uint32_t registers) {
  values_.resize(registers);
  passed_.clear();
  for (Node node : nodes) {
    if (node.work == Work::forward || node.work == Work::enter) {
      if (node.result != 0) values_[node.result] = values_[node.operands[0]];
      passed_.push_back(node);
      continue;
    }
    for (const uint32_t operand : node.operands) use(operand, node);
    Shared result;
    if (node.work == Work::store) {
      for (const Shared& value : stack_) {
        if (value->home < node.address + node.bytes && node.address < value->home + value->bytes)
          value->home = 0;
      }
      if (const Shared& stored = values_[node.operands[1]]) stored->home = node.address;
    } else if (node.floating) {
      const uint64_t home = node.work == Work::load ? node.address : 0;
      const auto held = std::ranges::find_if(stack_, [&](const Shared& value) {
        return home != 0 && value->home == home && value->bytes == node.bytes;
      });
      result = held != stack_.end() ? *held
                                    : std::make_shared<Value>(Value{home, node.bytes, node.lanes});
      node.fused = held != stack_.end() || (node.fused && home != 0);
      if (held != stack_.end()) node.work = Work::move;
      bring_to_top(result);
    }
    if (node.result != 0) values_[node.result] = result;
    passed_.push_back(node);
  }
  return passed_;
}

}  // namespace perfcast::roofline
