// Counts the IR instructions that a function executes. Both MPI modes use this on the same IR, at
// the end of the user's optimisation, so their counts agree.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>

#include <functional>
#include <string>

namespace perfcast::mpi {

// The thread-local variable that names the next MPI call; see mpi/runtime/site.h.
inline constexpr const char* site_variable = "perfcast_mpi_tag";

// Unlike getCalledFunction, this also works where Fortran's implicit interfaces give the call
// another type than the function's. Null for an indirect call.
inline llvm::Function* callee_of(const llvm::CallBase& call) {
  return llvm::dyn_cast<llvm::Function>(call.getCalledOperand());
}
// "send" for MPI_Send, PMPI_Send and mpi_send_; empty for a function that is not MPI's.
std::string mpi_call_of(const llvm::Function* function);
// "file:line", or empty.
std::string place_of(const llvm::DebugLoc& location);
// Whether it is a declaration that takes numbers and returns a floating-point one, as libm's do.
bool looks_like_maths(const llvm::Function* function);

// Instructions are counted by region: an outermost loop without calls, or (as a null loop) the rest
// of the function. `add` emits code that adds a value to a region's counter. `enter` is optional,
// and emits code where a region begins or resumes.
struct CounterHooks {
  std::function<void(llvm::IRBuilder<>&, const llvm::Loop*, llvm::Value*)> add;
  std::function<void(llvm::IRBuilder<>&, const llvm::Loop*)> enter;
};
// Debug and lifetime markers and our own tags do not count. Returns false for a function that
// cannot be instrumented.
bool count_instructions(llvm::Function& function, const CounterHooks& hooks);

// Fixed-size allocas are free only in the entry block. This moves them to its start, and returns
// the point after them, where the block can be split.
llvm::BasicBlock::iterator gather_allocas(llvm::Function& function);

void add_to(llvm::IRBuilder<>& builder, llvm::Value* counter, llvm::Value* count);

}  // namespace perfcast::mpi
