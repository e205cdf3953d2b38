// Gives each rank its own globals: all that can change move into one block, which functions find
// through perfcast_globals. mpi/runtime/program.h says how a rank's block is made.
#pragma once

#include <llvm/IR/Module.h>

#include <set>

namespace perfcast::mpi {

void make_globals_private(llvm::Module& module, const std::set<std::string>& shared);

// A constant that the run-time reads.
void export_constant(llvm::Module& module, const char* name, llvm::Constant* value);

}  // namespace perfcast::mpi
