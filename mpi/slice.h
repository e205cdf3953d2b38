// The part of a whole program on which its branches, its addresses' bounds and its MPI arguments
// depend, through memory and through messages.
//
// Each object's floating-point content is followed apart from the rest. That assumes that memory
// which is written as floating point is not read as an integer to compute with.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "mpi/points_to.h"

namespace perfcast::mpi {

// Takes the real value of a test and the hinted one. Only the second is needed.
inline constexpr const char* hint_function = "perfcast.hint";

struct Slice {
  llvm::DenseSet<const llvm::Value*> needed;  // instructions and arguments
  Functions results;                          // whose value is needed
  unsigned channels = 0;                      // a bit for each whose floating-point data is
  std::set<std::string> clocks;               // places where control may depend on the time
  std::set<std::string> tests;                // and on floating-point results

  bool keeps(const llvm::Instruction& instruction) const;
};

Slice slice(const llvm::Module& module, const Functions& entries);

}  // namespace perfcast::mpi
