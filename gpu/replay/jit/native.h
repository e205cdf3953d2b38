// Turns an instrumented kernel from SPIR's IR into IR that this processor can run, with the same
// meaning that its printed OpenCL C has: no operation is undefined, whatever the data.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "trace/kernel/kernel.h"

namespace perfcast::replay {

// Moves the kernel's code into `body`, whose one argument is runtime.cl's pc_lane. Both must be in
// one module, which also has runtime.cl. Calls of builtins remain, with pointers for images and
// samplers.
void make_native(llvm::Function& spir, const trace::Kernel& kernel, llvm::Function& body);

// Calls `callee`, whose parameters and result hold the same bits in the types
// that this processor's calling convention gives them. Returns the result, in `type`.
llvm::Value* call_native(llvm::IRBuilder<>& builder, llvm::Function& callee,
                         llvm::ArrayRef<llvm::Value*> arguments, llvm::Type* type);

}  // namespace perfcast::replay
