// Gives each function a twin that holds only the slice. Its emptied loops then only count, and the
// optimiser finds their closed forms. A pruned rank enters the twins at each of the `entries`.
#pragma once

#include "mpi/prune/slice.h"

namespace perfcast::mpi {

// Gives the functions that were there before.
std::vector<llvm::Function*> add_pruned_twins(llvm::Module& module, const Slice& slice,
                                              const Functions& entries);

}  // namespace perfcast::mpi
