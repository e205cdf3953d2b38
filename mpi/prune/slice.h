// The part of a whole program on which its branches and its MPI arguments depend, through memory,
// messages and files. Memory is followed by its bytes, whatever types write and read them.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "mpi/prune/points_to.h"

namespace perfcast::mpi {

// Takes the real value of a test and the hinted one. Only the second is needed.
inline constexpr const char* hint_function = "perfcast.hint";

struct Slice {
  llvm::DenseSet<const llvm::Value*> needed;   // the values of instructions and arguments
  llvm::DenseSet<const llvm::Value*> effects;  // instructions that stay for what else they do
  Functions results;                           // whose value is needed
  unsigned channels = 0;                       // the Content that is needed of each
  std::set<std::string> clocks;                // places where control may depend on the time
  std::set<std::string> tests;                 // and on floating-point results

  bool keeps(const llvm::Instruction& instruction) const;
};

Slice slice(const llvm::Module& module, const Functions& entries);

}  // namespace perfcast::mpi
