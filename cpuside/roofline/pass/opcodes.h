// Which kind of unit an IR instruction would need.
#pragma once

#include <llvm/IR/Instructions.h>

#include <optional>

#include "cpuside/roofline/dag/dag.h"

namespace perfcast::instrument {

// Of one that is no access, call or terminator.
trace::Work work_of(const llvm::Instruction& instruction);
// Of an intrinsic or a function of libm that becomes an instruction; empty for a real call.
std::optional<trace::Work> work_of_call(const llvm::CallBase& call);
// Whether x86 would make it an operand of the one instruction that uses it.
bool is_folded(const llvm::LoadInst& load);

}  // namespace perfcast::instrument
