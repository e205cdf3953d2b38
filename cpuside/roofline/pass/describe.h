// Describes a function's IR as segments of operations, and says which values each must record.
//
// What x86 does for nothing becomes a `forward`: address arithmetic that an addressing mode holds,
// a comparison that is fused with its branch, a change of an integer's width.
#pragma once

#include <llvm/IR/Instructions.h>

#include <map>

#include "cpuside/roofline/dag/code.h"

namespace perfcast::instrument {

// A value that the app must send, just before an instruction.
struct Probe {
  llvm::Instruction* before = nullptr;
  llvm::Value* value = nullptr;  // none: the number of a segment, which begins here
  uint32_t segment = 0;
  unsigned lane = 0;            // if `value` is a vector of pointers
  llvm::Value* mask = nullptr;  // then the lanes that take part
};

class ModuleDescriber {
 public:
  std::vector<Probe> describe(llvm::Function& function);
  uint32_t line_of(const llvm::Instruction& instruction);

  trace::DagModule module;

 private:
  std::map<std::tuple<std::string, uint32_t, std::string>, uint32_t> lines_;
};

trace::FunctionNames names_of(const llvm::Function& function);

}  // namespace perfcast::instrument
