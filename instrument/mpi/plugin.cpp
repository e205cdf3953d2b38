// The pass plugin of both MPI modes. It tags calls in what the rewriter has not seen: Fortran and
// IR. Then it counts instructions or, with PERFCAST_EMBED_IR set, stores the IR in the object file.

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "instrument/mpi/count.h"

namespace perfcast::instrument {
namespace {

using namespace llvm;

constexpr const char* done_mark = "perfcast.mpi";

void tag_calls(Module& module) {
  if (module.getNamedGlobal(site_variable) != nullptr) return;
  IRBuilder<> builder(module.getContext());
  for (Function& function : module) {
    for (Instruction& instruction : instructions(function)) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      const Function* callee = call ? dyn_cast<Function>(call->getCalledOperand()) : nullptr;
      const std::string place = place_of(instruction.getDebugLoc());
      if (mpi_call_of(callee).empty() || place.empty()) continue;
      builder.SetInsertPoint(&instruction);
      builder.CreateStore(builder.CreateGlobalString(place),
                          module.getOrInsertGlobal(site_variable, builder.getPtrTy()));
    }
  }
}

void embed(Module& module) {
  std::string bitcode;
  raw_string_ostream stream(bitcode);
  WriteBitcodeToFile(module, stream);
  LLVMContext& context = module.getContext();
  Constant* entry =
      ConstantStruct::getAnon({ConstantInt::get(Type::getInt64Ty(context), bitcode.size()),
                               ConstantDataArray::getString(context, bitcode, false)});
  auto* variable =
      new GlobalVariable(module, entry->getType(), true, GlobalValue::PrivateLinkage, entry);
  variable->setSection(ir_section);
  variable->setAlignment(Align(8));
  appendToUsed(module, variable);
}

void count(Module& module) {
  Constant* total =
      module.getOrInsertGlobal("perfcast_mpi_instructions", Type::getInt64Ty(module.getContext()));
  for (Function& function : module) {
    count_instructions(function, {[&](IRBuilder<>& builder, const Loop*, Value* count) {
                         add_to(builder, total, count);
                       }});
  }
}

// Before the optimiser can merge two calls, and so lose their lines.
struct Tag : PassInfoMixin<Tag> {
  static PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) {
    if (module.getNamedMetadata(done_mark) == nullptr) tag_calls(module);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

struct Finish : PassInfoMixin<Finish> {
  static PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) {
    if (module.getNamedMetadata(done_mark) != nullptr) return PreservedAnalyses::all();
    (std::getenv("PERFCAST_EMBED_IR") != nullptr ? embed : count)(module);
    module.getOrInsertNamedMetadata(done_mark);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

void register_passes(PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager& passes, OptimizationLevel /*level*/) { passes.addPass(Tag()); });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager& passes, OptimizationLevel /*level*/) { passes.addPass(Finish()); });
}

}  // namespace
}  // namespace perfcast::instrument

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "perfcast-mpi", "1", perfcast::instrument::register_passes};
}
