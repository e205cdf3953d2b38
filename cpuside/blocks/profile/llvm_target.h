// LLVM's machine-code layer for one ISA: instruction lengths, text and kinds, and MCA's
// predictions.
#pragma once

#include <memory>

#include "cpuside/blocks/profile/binary.h"

namespace perfcast::blocks {

struct Description {
  std::string text;
  std::string kind;  // as in Block::mix
  bool loads = false;
  bool stores = false;
};

class LlvmTarget {
 public:
  // `cpu` is as for profile_of. One of another ISA's counts as empty.
  LlvmTarget(Isa isa, const std::string& cpu);
  ~LlvmTarget();

  const std::string& cpu() const { return cpu_; }
  std::vector<std::string> cpus_with_models() const;

  // Of the first instruction, with its prefixes; 0 if it is none.
  uint32_t length(std::span<const uint8_t> bytes) const;
  // `bytes` are one instruction.
  Description describe(std::span<const uint8_t> bytes, uint64_t address) const;
  // Of one iteration in a hundred, as llvm-mca gives. Throws base::Error.
  double cycles(std::span<const uint8_t> bytes) const;

 private:
  struct Parts;
  std::string cpu_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace perfcast::blocks
