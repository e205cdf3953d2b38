// Counts the IR instructions that a function executes. Both MPI modes use this on the same IR, at
// the end of the user's optimisation, so their counts agree.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>

#include <functional>
#include <string>

#include "mpi/pass/ir_section.h"

namespace perfcast::instrument {

// Of site.h: it names the MPI call that comes next on this thread.
inline constexpr const char* site_variable = "perfcast_mpi_tag";

// "send" for MPI_Send, PMPI_Send and mpi_send_; empty for a function that is not MPI's.
std::string mpi_call_of(const llvm::Function* function);
// "file:line", or empty.
std::string place_of(const llvm::DebugLoc& location);
// A declaration that takes numbers and gives a floating-point one, as libm's do.
bool looks_like_maths(const llvm::Function* function);

// A region is an outermost loop that calls nothing, or else (null) the rest of the function. `add`
// is to emit code that adds a count to a region's. `enter` may mark where a region begins or goes
// on.
struct Counting {
  std::function<void(llvm::IRBuilder<>&, const llvm::Loop*, llvm::Value*)> add;
  std::function<void(llvm::IRBuilder<>&, const llvm::Loop*)> enter;
};
// Debug and lifetime markers, and our own tags, do not count. False for a function that can have no
// counters.
bool count_instructions(llvm::Function& function, const Counting& counting);

// Only in the first block do allocas of a fixed size cost nothing. This moves them to its start,
// and gives the place after them, where it can be split.
llvm::BasicBlock::iterator gather_allocas(llvm::Function& function);

void add_to(llvm::IRBuilder<>& builder, llvm::Value* counter, llvm::Value* count);

}  // namespace perfcast::instrument
