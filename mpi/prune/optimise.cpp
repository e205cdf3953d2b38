#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Support/CommandLine.h>

#include "mpi/prune/prune.h"

namespace perfcast::mpi {

using namespace llvm;

void optimise_clones(Module& module, const std::vector<Function*>& originals) {
  constexpr const char* ours = "perfcast-left-alone";
  for (Function* function : originals) {
    if (function->hasOptNone()) continue;
    function->removeFnAttr(Attribute::AlwaysInline);
    function->addFnAttr(Attribute::NoInline);
    function->addFnAttr(Attribute::OptimizeNone);
    function->addFnAttr(ours);
  }
  // By default LLVM replaces a loop's exit value by its closed form only where that is cheap.
  cl::getRegisteredOptions().lookup("replexitval")->addOccurrence(0, "replexitval", "always");
  PipelineTuningOptions tuning;
  tuning.LoopInterleaving = tuning.LoopUnrolling = tuning.LoopVectorization =
      tuning.SLPVectorization = false;
  PassInstrumentationCallbacks callbacks;
  OptNoneInstrumentation skipping(false);
  skipping.registerCallbacks(callbacks);
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager calls;
  ModuleAnalysisManager modules;
  PassBuilder builder(nullptr, tuning, std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  builder.buildPerModuleDefaultPipeline(OptimizationLevel::O3).run(module, modules);
  for (Function& function : module) {
    if (function.hasFnAttribute(ours)) function.removeFnAttr(Attribute::OptimizeNone);
  }
}

}  // namespace perfcast::mpi
