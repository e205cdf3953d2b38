// Describes a function's IR as segments of operations, and says which values each must record.
//
// What costs nothing on x86 becomes a `forward`: address arithmetic that an addressing mode holds,
// a comparison that is fused with its branch, a change of an integer's width.
#pragma once

#include <llvm/IR/Instructions.h>

#include <map>

#include "cpuside/roofline/dag/code.h"

namespace perfcast::roofline {

// A value that the app must send, just before an instruction.
struct Probe {
  llvm::Instruction* before = nullptr;
  llvm::Value* value = nullptr;  // if null, `segment` begins here and its number is sent
  uint32_t segment = 0;
  unsigned lane = 0;            // if `value` is a vector of pointers
  llvm::Value* mask = nullptr;  // for such a vector, the lanes that take part
};

class ModuleDescriber {
 public:
  std::vector<Probe> describe(llvm::Function& function);
  uint32_t line_of(const llvm::Instruction& instruction);

  DagModule module;

 private:
  std::map<std::tuple<std::string, uint32_t, std::string>, uint32_t> lines_;
};

FunctionNames names_of(const llvm::Function& function);

}  // namespace perfcast::roofline
