// Which kind of unit an IR instruction would need.
#pragma once

#include <llvm/IR/Instructions.h>

#include <optional>

#include "cpuside/roofline/dag/dag.h"

namespace perfcast::roofline {

// The instruction must not be a memory access, a call or a terminator.
Opcode opcode_of(const llvm::Instruction& instruction);
// For an intrinsic or a libm function that becomes an instruction; none for a real call.
std::optional<Opcode> opcode_of_call(const llvm::CallBase& call);
// Whether x86 would make the load an operand of the one instruction that uses it.
bool is_folded(const llvm::LoadInst& load);

}  // namespace perfcast::roofline
