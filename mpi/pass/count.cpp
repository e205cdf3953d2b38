#include "mpi/pass/count.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/GlobalIFunc.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace perfcast::mpi {

using namespace llvm;

namespace {

bool counts(const Instruction& instruction) {
  const auto* store = dyn_cast<StoreInst>(&instruction);
  const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  return !(store != nullptr && store->getPointerOperand()->getName() == site_variable) &&
         !(intrinsic != nullptr && intrinsic->isAssumeLikeIntrinsic());
}

bool is_mpi_call(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call != nullptr && !call->isMustTailCall() && !mpi_call_of(callee_of(*call)).empty();
}

bool leaves_function(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  return call != nullptr && !isa<IntrinsicInst>(call) &&
         !(isa<CallInst>(call) && looks_like_maths(call->getCalledFunction()));
}

void find_regions(Loop* loop, std::vector<Loop*>& regions) {
  if (none_of(loop->blocks(), [](BasicBlock* block) { return any_of(*block, leaves_function); }))
    return regions.push_back(loop);
  for (Loop* inner : *loop) find_regions(inner, regions);
}

}  // namespace

std::string mpi_call_of(const Function* function) {
  if (function == nullptr || !(function->isDeclaration() || function->hasWeakAnyLinkage()))
    return "";
  StringRef name = function->getName();
  const bool is_mpi = name.consume_front("MPI_") || name.consume_front("PMPI_") ||
                      (name.consume_front("mpi_") && name.consume_back("_"));
  return is_mpi ? name.lower() : "";
}

std::string place_of(const DebugLoc& location) {
  if (!location || location.getLine() == 0) return "";
  // Clang names a file from the last folder that it shares with the working directory.
  const DICompileUnit* unit = location->getScope()->getSubprogram()->getUnit();
  const bool elsewhere = unit != nullptr && !location->getFilename().starts_with("/") &&
                         !location->getDirectory().empty() &&
                         location->getDirectory() != unit->getDirectory();
  return (elsewhere ? location->getDirectory().str() + "/" : "") + location->getFilename().str() +
         ":" + std::to_string(location.getLine());
}

bool looks_like_maths(const Function* function) {
  return function != nullptr && function->isDeclaration() && function->arg_size() > 0 &&
         mpi_call_of(function).empty() && function->getReturnType()->isFPOrFPVectorTy() &&
         none_of(function->args(),
                 [](const Argument& one) { return one.getType()->isPointerTy(); });
}

void add_to(IRBuilder<>& builder, Value* counter, Value* count) {
  builder.CreateStore(builder.CreateAdd(builder.CreateLoad(builder.getInt64Ty(), counter), count),
                      counter);
}

BasicBlock::iterator gather_allocas(Function& function) {
  const auto is_fixed = [](const Instruction& one) {
    return isa<AllocaInst>(one) && cast<AllocaInst>(one).isStaticAlloca();
  };
  BasicBlock& entry = function.getEntryBlock();
  const BasicBlock::iterator after = find_if_not(entry, is_fixed);
  for (Instruction& instruction : make_early_inc_range(make_range(after, entry.end()))) {
    if (is_fixed(instruction)) instruction.moveBefore(&*after);
  }
  return after;
}

bool count_instructions(Function& function, const CounterHooks& hooks) {
  if (function.isDeclaration() || function.hasFnAttribute(Attribute::Naked)) return false;
  // The loader calls an ifunc resolver before thread-local variables exist.
  if (any_of(function.users(), [](const User* user) { return isa<GlobalIFunc>(user); }))
    return false;
  function.removeFnAttr(Attribute::Memory);
  function.removeFnAttr(Attribute::Speculatable);
  DenseMap<BasicBlock*, uint64_t> weights;
  DenseMap<Instruction*, uint64_t> after_calls;  // counted only once the MPI call has returned
  std::vector<Instruction*> calls;
  for (BasicBlock& block : function) {
    uint64_t* weight = &weights[&block];
    for (Instruction& instruction : block) {
      *weight += counts(instruction) ? 1 : 0;
      if (is_mpi_call(instruction)) weight = &after_calls[&instruction];
      if (leaves_function(instruction)) calls.push_back(&instruction);
    }
  }
  DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  std::vector<Loop*> regions;
  for (Loop* loop : loops) find_regions(loop, regions);

  IRBuilder<> builder(function.getContext());
  const auto at_start = [&](BasicBlock* block) {
    builder.SetInsertPoint(block->getFirstNonPHIOrDbgOrAlloca());
  };
  const auto enter = [&](const Loop* region) {
    if (hooks.enter) hooks.enter(builder, region);
  };
  // Inside a region the count stays in a register, so that the optimiser can find its closed form.
  std::vector<AllocaInst*> sums;
  for (Loop* region : regions) {
    builder.SetInsertPoint(&function.getEntryBlock().front());
    AllocaInst* sum = sums.emplace_back(builder.CreateAlloca(builder.getInt64Ty()));
    builder.CreateStore(builder.getInt64(0), sum);
    for (BasicBlock* block : region->blocks()) {
      at_start(block);
      add_to(builder, sum, builder.getInt64(weights[block]));
      weights.erase(block);
    }
    SmallVector<BasicBlock*> exits;
    region->getUniqueExitBlocks(exits);
    for (BasicBlock* block : exits) {
      at_start(block);
      hooks.add(builder, region, builder.CreateLoad(builder.getInt64Ty(), sum));
      builder.CreateStore(builder.getInt64(0), sum);
      enter(nullptr);
    }
    for (BasicBlock* block : predecessors(region->getHeader())) {
      builder.SetInsertPoint(block->getTerminator());
      if (!region->contains(block)) enter(region);
    }
  }
  for (BasicBlock& block : function) {
    if (!weights.contains(&block)) continue;
    at_start(&block);
    hooks.add(builder, nullptr, builder.getInt64(weights[&block]));
    if (block.isEntryBlock() || block.isLandingPad()) enter(nullptr);
  }
  for (Instruction* instruction : calls) {
    cast<CallBase>(instruction)->removeFnAttr(Attribute::Memory);
    if (auto* invoke = dyn_cast<InvokeInst>(instruction)) {
      at_start(invoke->getNormalDest());
    } else if (isa<CallInst>(instruction) && !cast<CallInst>(instruction)->isMustTailCall()) {
      builder.SetInsertPoint(instruction->getNextNode());
    } else {
      continue;
    }
    if (after_calls.contains(instruction))
      hooks.add(builder, nullptr, builder.getInt64(after_calls[instruction]));
    enter(nullptr);
  }
  PromoteMemToReg(sums, dominators);
  return true;
}

}  // namespace perfcast::mpi
