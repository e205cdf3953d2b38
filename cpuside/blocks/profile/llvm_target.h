// LLVM's machine-code layer for one ISA: instruction lengths, text and kinds, and MCA's
// predictions.
#pragma once

#include <memory>

#include "cpuside/blocks/profile/binary.h"

namespace perfcast::blocks {

struct InstructionInfo {
  std::string text;
  std::string kind;  // as in Block::mix
  bool loads = false;
  bool stores = false;
};

class LlvmTarget {
 public:
  // `cpu` is as for profile_of. A CPU of another ISA is ignored.
  LlvmTarget(Isa isa, const std::string& cpu);
  ~LlvmTarget();

  const std::string& cpu() const { return cpu_; }

  // The length of the first instruction, with its prefixes; 0 if it cannot be decoded.
  uint32_t length(std::span<const uint8_t> bytes) const;
  // `bytes` are one instruction.
  InstructionInfo describe(std::span<const uint8_t> bytes, uint64_t address) const;
  // The mean cycles of a hundred iterations, as llvm-mca gives them. Throws base::Error.
  double cycles(std::span<const uint8_t> bytes) const;

 private:
  struct Parts;
  std::string cpu_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace perfcast::blocks
