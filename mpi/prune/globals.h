// Gives each rank its own globals: all mutable ones move into one block, which functions find
// through perfcast_globals. mpi/runtime/program.h says how a rank's block is initialised.
#pragma once

#include <llvm/IR/Module.h>

#include <set>

namespace perfcast::mpi {

void make_globals_private(llvm::Module& module, const std::set<std::string>& shared);

// Defines a constant for the run-time to read.
void export_constant(llvm::Module& module, const char* name, llvm::Constant* value);
void export_constant(llvm::Module& module, const char* name, uint64_t value);

}  // namespace perfcast::mpi
