// Points a whole program at the run-time's idea of a process: its start and end, its globals, its
// heap, its random numbers and its Fortran units. MPI's calls and objects that the run-time lacks
// get stand-ins.
#pragma once

#include <llvm/IR/Module.h>

namespace perfcast::mpi {

void redirect_process(llvm::Module& module);

}  // namespace perfcast::mpi
