// Redirects a program's per-process state to the run-time, which keeps it for each rank: start and
// exit, globals, the heap, random numbers and Fortran units. MPI functions and objects that the
// run-time lacks get stubs.
#pragma once

#include <llvm/IR/Module.h>

#include <set>

namespace perfcast::mpi {

// The globals that are named in `shared` stay as they are.
void redirect_process(llvm::Module& module, const std::set<std::string>& shared);

}  // namespace perfcast::mpi
