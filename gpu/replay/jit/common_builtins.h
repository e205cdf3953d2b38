// The builtins that are a few instructions of LLVM. They spare most kernels the time that PoCL's
// library takes to load, and give the same results as its functions.
#pragma once

#include <llvm/IR/Instructions.h>

#include "kernelpass/builtins.h"

namespace perfcast::replay {

// Inserts the code before the call, and returns its result. Returns null for any other builtin.
llvm::Value* expand_builtin(llvm::CallInst& call, const kernelpass::Builtin& builtin);

}  // namespace perfcast::replay
