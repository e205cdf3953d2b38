// The bytes that a program-scope variable starts with.
#pragma once

#include <llvm/IR/GlobalVariable.h>

#include <vector>

namespace perfcast::kernelpass {

using AddressOf = llvm::function_ref<uint64_t(const llvm::GlobalVariable&)>;

// Throws base::Error for a pointer that is not into such a variable.
std::vector<uint8_t> initial_bytes(const llvm::GlobalVariable& variable, AddressOf address_of);

}  // namespace perfcast::kernelpass
