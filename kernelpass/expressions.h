// The arithmetic of LLVM's instructions and intrinsics, as OpenCL C expressions.
#pragma once

#include <optional>
#include <string>

#include "kernelpass/c_types.h"

namespace llvm {
class Instruction;
}

namespace perfcast::kernelpass {

// Returns an expression for the whole vector or scalar, where C has one.
std::optional<std::string> whole_expression(const llvm::Instruction& instruction,
                                            Spelling& spelling);

// One component of the result. Throws base::Error for an instruction that it does not know.
std::string component_expression(const llvm::Instruction& instruction, unsigned index,
                                 Spelling& spelling);

}  // namespace perfcast::kernelpass
