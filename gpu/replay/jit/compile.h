// From an instrumented kernel's bitcode to a module for this processor.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "trace/kernel/kernel.h"

namespace perfcast::replay {

// The module's one external function is Kernel::entry, with the arguments of trace/kernel/abi.h.
// Throws base::Error.
std::unique_ptr<llvm::Module> native_module(std::string_view bitcode, const trace::Kernel& kernel,
                                            llvm::TargetMachine& machine,
                                            llvm::LLVMContext& context);

}  // namespace perfcast::replay
