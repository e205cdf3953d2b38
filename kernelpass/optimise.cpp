#include "kernelpass/optimise.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "kernelpass/ir.h"

namespace perfcast::kernelpass {
namespace {

// Runs a pipeline, written as for `opt -passes`, on a module or a function.
template <class Unit>
void run_passes(Unit& unit, llvm::StringRef pipeline) {
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.SLPVectorization = tuning.LoopInterleaving = false;
  // Jump threading copies an access into both arms of a branch, where a warp would then make two
  // requests. LLVM leaves it out for GPUs too.
  llvm::PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(
      [](llvm::StringRef pass, const llvm::Any& /*unit*/) { return pass != "JumpThreadingPass"; });
  llvm::PassBuilder builder(nullptr, tuning, std::nullopt, &callbacks);
  // A GPU has no C library, so no loop may turn into a call of memset.
  llvm::TargetLibraryInfoImpl library;
  library.disableAllFunctions();
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  functions.registerPass([&] { return llvm::TargetLibraryAnalysis(library); });
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::PassManager<Unit> passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  if constexpr (std::is_same_v<Unit, llvm::Module>) {
    passes.run(unit, modules);
  } else {
    passes.run(unit, functions);
  }
}

// LLVM takes `restrict` to mean that not even a barrier changes the memory.
void keep_only_const_restrict(llvm::Function& function) {
  for (llvm::Argument& argument : function.args()) {
    if (argument_info("kernel_arg_type_qual", argument).find("const") == std::string::npos)
      argument.removeAttr(llvm::Attribute::NoAlias);
  }
}

}  // namespace

void optimise(llvm::Module& module, bool fully) {
  const bool has_barriers = llvm::any_of(module, [](const llvm::Function& function) {
    return function.isDeclaration() &&
           (function.getName().contains("barrier") || function.getName().contains("work_group"));
  });
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
    for (llvm::CallInst* call : all_of_type<llvm::CallInst>(function)) {
      call->removeFnAttr(llvm::Attribute::NoInline);
      // Clang marks every call convergent, which would keep LLVM from seeing that two calls of
      // get_global_id give one value, and so from removing the loads that a GPU's compiler does.
      if (call->doesNotAccessMemory() && call->getCalledFunction() != nullptr) {
        call->setNotConvergent();
        call->getCalledFunction()->setNotConvergent();
      }
    }
    if (has_barriers) keep_only_const_restrict(function);
  }
  // Local arrays are shared with other work-items, so LLVM must not split or fold them.
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() == local_address_space) {
      variable.setLinkage(llvm::GlobalValue::ExternalLinkage);
    }
  }
  run_passes(module, fully ? "globaldce,always-inline,default<O2>"
                           : "globaldce,always-inline,function(mem2reg)");
}

void normalise_loops(llvm::Function& function) {
  llvm::EliminateUnreachableBlocks(function);
  llvm::ReversePostOrderTraversal<const llvm::Function*> order(&function);
  if (llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(
          order, llvm::LoopInfo(llvm::DominatorTree(function)))) {
    run_passes(function, "lower-switch,fix-irreducible");
  }
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    llvm::SmallVector<llvm::BasicBlock*> latches;
    loop->getLoopLatches(latches);
    if (latches.size() == 1) continue;
    const llvm::SmallSetVector<llvm::BasicBlock*, 4> distinct(latches.begin(), latches.end());
    llvm::SplitBlockPredecessors(loop->getHeader(), distinct.getArrayRef(), ".latch", &dominators,
                                 &loops);
  }
}

}  // namespace perfcast::kernelpass
