// Gives each function a pruned clone, which holds only the slice. The clone's emptied loops then
// only count instructions, and the optimiser replaces them by their closed forms.
#pragma once

#include "mpi/prune/slice.h"

namespace perfcast::mpi {

// In a pruned rank, each of the `entries` branches to its clone. Returns the original functions.
std::vector<llvm::Function*> add_pruned_clones(llvm::Module& module, const Slice& slice,
                                               const Functions& entries);

// The `originals` are timed, so they stay as the user's compiler left them.
void optimise_clones(llvm::Module& module, const std::vector<llvm::Function*>& originals);

}  // namespace perfcast::mpi
