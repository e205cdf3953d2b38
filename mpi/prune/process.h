// Points a whole program at the run-time's idea of a process: its start and end, its globals, its
// heap, its random numbers and its Fortran units. MPI's calls and objects that the run-time lacks
// get stand-ins.
#pragma once

#include <llvm/IR/Module.h>

#include <set>

namespace perfcast::mpi {

// The globals that are named in `shared` stay as they are.
void redirect_process(llvm::Module& module, const std::set<std::string>& shared);

}  // namespace perfcast::mpi
