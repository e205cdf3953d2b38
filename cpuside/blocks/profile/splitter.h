// Cuts a binary's functions into basic blocks: after each control-flow instruction, and before each
// target of a jump. That includes jumps through tables, and from a function's cold part.
#pragma once

#include "cpuside/blocks/profile/decoder.h"

namespace perfcast::blocks {

class BlockSplitter {
 public:
  BlockSplitter(const Binary& binary, const LlvmTarget& llvm)
      : binary_(binary), decoder_(binary.isa(), llvm) {}

  // Each function is decoded once, and only if it or a neighbour in its control flow is asked for.
  const std::vector<std::span<const InstructionExtent>>& blocks(const Function& function);

 private:
  const DecodedFunction& decoded(const Function& function);
  bool is_instruction(uint64_t address);
  std::set<uint64_t> targets_of(const Function& function);

  const Binary& binary_;
  Decoder decoder_;
  std::map<uint64_t, DecodedFunction> decoded_;
  std::map<uint64_t, std::vector<std::span<const InstructionExtent>>> blocks_;
};

}  // namespace perfcast::blocks
