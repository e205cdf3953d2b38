// The pass plugin of both MPI modes. It tags calls in what the rewriter has not seen: Fortran and
// IR. Then it counts instructions or, with PERFCAST_EMBED_IR set, stores the IR in the object file.

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <set>

#include "mpi/pass/count.h"
#include "mpi/runtime/program.h"

namespace perfcast::mpi {
namespace {

using namespace llvm;

constexpr const char* done_mark = "perfcast.mpi";

GlobalVariable* thread_variable(Module& module, const char* name, Type* type) {
  auto* variable = cast<GlobalVariable>(module.getOrInsertGlobal(name, type));
  variable->setThreadLocalMode(GlobalValue::InitialExecTLSModel);
  return variable;
}

// The lines that the rewriter has tagged. Its tags become plain stores, which are not counted.
std::set<std::string> tagged_places(Module& module) {
  std::set<std::string> places;
  GlobalVariable* tag = module.getNamedGlobal(site_variable);
  if (tag == nullptr) return places;
  for (User* user : make_early_inc_range(tag->users())) {
    auto* address = dyn_cast<IntrinsicInst>(user);
    if (address == nullptr) continue;
    for (const User* store : address->users())
      places.insert(place_of(cast<Instruction>(store)->getDebugLoc()));
    address->replaceAllUsesWith(tag);
    address->eraseFromParent();
  }
  return places;
}

void tag_calls(Module& module) {
  const std::set<std::string> tagged = tagged_places(module);
  IRBuilder<> builder(module.getContext());
  for (Function& function : module) {
    for (Instruction& instruction : instructions(function)) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      const std::string name = mpi_call_of(call ? callee_of(*call) : nullptr);
      // Handle conversions and clocks get no tag: they may be among another call's arguments.
      if (name.empty() || name.ends_with("_f2c") || name.ends_with("_c2f") ||
          call->getType()->isDoubleTy())
        continue;
      const std::string place = place_of(instruction.getDebugLoc());
      if (place.empty() || tagged.contains(place)) continue;
      builder.SetInsertPoint(&instruction);
      builder.CreateStore(builder.CreateGlobalString((Twine(name) + " " + place).str()),
                          thread_variable(module, site_variable, builder.getPtrTy()));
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

// Each thread has its own counter, and registers it with the run-time on its first call.
void register_thread(Function& function) {
  Module& module = *function.getParent();
  IRBuilder<> builder(&function.getEntryBlock(), gather_allocas(function));
  Value* added =
      builder.CreateLoad(builder.getInt8Ty(),
                         thread_variable(module, "perfcast_mpi_thread_added", builder.getInt8Ty()));
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(builder.CreateIsNull(added), builder.GetInsertPoint(), false,
                                MDBuilder(module.getContext()).createUnlikelyBranchWeights()));
  builder.CreateCall(module.getOrInsertFunction("perfcast_mpi_add_thread", builder.getVoidTy()));
}

void count(Module& module) {
  Constant* total =
      thread_variable(module, "perfcast_mpi_count", Type::getInt64Ty(module.getContext()));
  for (Function& function : module) {
    if (!count_instructions(function, {[&](IRBuilder<>& builder, const Loop*, Value* count) {
                              add_to(builder, total, count);
                            }}))
      continue;
    if (!function.hasLocalLinkage() || function.hasAddressTaken()) register_thread(function);
  }
}

// Runs before the optimiser, which could merge two calls and so lose their lines.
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
}  // namespace perfcast::mpi

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "perfcast-mpi", "1", perfcast::mpi::register_passes};
}
