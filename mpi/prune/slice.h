// A backward slice: the part of a program on which its branches and MPI arguments depend, through
// memory, messages and files. Memory is tracked as bytes, whatever types write and read them.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "mpi/prune/points_to.h"

namespace perfcast::mpi {

// A placeholder that takes a test's real value and its hinted one. The slice needs only the second.
inline constexpr const char* hint_function = "perfcast.hint";

struct Slice {
  llvm::DenseSet<const llvm::Value*> needed;   // instructions and arguments whose value is needed
  llvm::DenseSet<const llvm::Value*> effects;  // instructions that are kept for their side effects
  Functions needed_returns;                    // functions whose result is needed
  unsigned channels = 0;                       // the Content bits that are needed of each Channel
  std::set<std::string> clock_reads;           // places where control may depend on the time
  std::set<std::string> float_tests;           // places where it depends on floating-point values

  bool keeps(const llvm::Instruction& instruction) const;
};

Slice slice(const llvm::Module& module, const Functions& entries);

}  // namespace perfcast::mpi
