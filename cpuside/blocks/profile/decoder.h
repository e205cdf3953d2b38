// Decodes a function with Capstone, for its control flow and the tables that it jumps through.
// Capstone 4 lacks many vector instructions and misjudges the length of a few, so LLVM measures
// each instruction first; one on which they disagree is not a branch.
#pragma once

#include <set>

#include "cpuside/blocks/profile/llvm_target.h"

namespace perfcast::blocks {

struct InstructionExtent {
  uint64_t address = 0;
  uint32_t size = 0;
  bool is_control_flow = false;  // a jump, a call, a return, a trap, or undecodable bytes
};

// A place from which an indirect jump may take its targets.
struct JumpTable {
  uint64_t address = 0;
  uint32_t entry_bytes = 0;  // 0 if unknown: then pointers, or 32-bit distances from the table
  bool is_signed = false;
  uint32_t shift = 0;
  uint64_t base = 0;  // to which an entry is added
  uint64_t entries = UINT64_MAX;
};

struct DecodedFunction {
  std::vector<InstructionExtent> instructions;
  std::set<uint64_t> jump_targets;
  std::set<uint64_t> call_targets;
  std::vector<JumpTable> tables;  // none unless it has an indirect jump
};

class Decoder {
 public:
  Decoder(Isa isa, const LlvmTarget& llvm);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder();

  DecodedFunction decode(std::span<const uint8_t> bytes, uint64_t address) const;

 private:
  Isa isa_;
  const LlvmTarget& llvm_;
  size_t capstone_ = 0;
};

}  // namespace perfcast::blocks
