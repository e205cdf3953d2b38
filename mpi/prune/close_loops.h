// Optimises the pruned twins, so that loops which only count get their closed forms. The whole
// functions are timed, and so stay as the user's compiler left them.
#pragma once

#include <llvm/IR/Module.h>

namespace perfcast::mpi {

// `whole` are those to leave alone.
void close_loops(llvm::Module& module, const std::vector<llvm::Function*>& whole);

}  // namespace perfcast::mpi
