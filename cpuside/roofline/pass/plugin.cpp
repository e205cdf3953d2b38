// The pass plugin of `cc --for roofline`, for clang and flang. It runs after all optimisation, so
// what it describes is what would have gone to the code generator. Under -flto that is in the
// linker.

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "cpuside/roofline/dag/code_json.h"
#include "cpuside/roofline/pass/describe.h"

namespace perfcast::roofline {
namespace {

using namespace llvm;
using Sources = std::vector<FunctionNames>;

constexpr const char* state_name = "perfcast.dag";

bool has_code(const Function& function) {
  return !function.isDeclarationForLinker() && !function.hasFnAttribute(Attribute::Naked);
}

// Notes what the source defines, and keeps those that `cc --function` names from being inlined.
struct BeforeOptimising : PassInfoMixin<BeforeOptimising> {
  std::shared_ptr<Sources> defined;

  PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) const {
    const char* kept = std::getenv("PERFCAST_KEEP_FUNCTIONS");
    SmallVector<StringRef> wanted;
    StringRef(kept != nullptr ? kept : "").split(wanted, '\n', -1, false);
    for (Function& function : module) {
      if (!has_code(function)) continue;
      const FunctionNames& names = defined->emplace_back(names_of(function));
      if (none_of(wanted, [&](StringRef name) { return matches_name(names, name.str()); }))
        continue;
      function.removeFnAttr(Attribute::AlwaysInline);
      function.addFnAttr(Attribute::NoInline);
    }
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

class Instrumenter {
 public:
  explicit Instrumenter(Module& module) : module_(module), builder_(module.getContext()) {
    // This is the layout of protocol::ModuleState.
    Type* word = builder_.getInt64Ty();
    Type* pointer = builder_.getPtrTy();
    state_ = new GlobalVariable(module, StructType::get(pointer, word, word, word, pointer, word),
                                false, GlobalValue::InternalLinkage, nullptr, state_name);
  }

  void run(const Sources& defined) {
    for (Function& function : module_) {
      if (has_code(function)) instrument(function);
    }
    DagModule& description = describer_.module;
    StringSet<> kept;
    for (const DagFunction& function : description.functions) kept.insert(function.names.symbol);
    copy_if(defined, std::back_inserter(description.removed),
            [&](const FunctionNames& names) { return !kept.contains(names.symbol); });
    define_state(description);
  }

 private:
  void call(const char* name, ArrayRef<Value*> arguments) {
    SmallVector<Type*> types;
    for (const Value* argument : arguments) types.push_back(argument->getType());
    builder_
        .CreateCall(module_.getOrInsertFunction(
                        name, FunctionType::get(builder_.getVoidTy(), types, false)),
                    arguments)
        ->setDoesNotThrow();
  }

  Value* frame() {
    return builder_.CreateIntrinsic(Intrinsic::addressofreturnaddress, {builder_.getPtrTy()}, {});
  }

  void send(const Probe& probe) {
    builder_.SetInsertPoint(probe.before);
    if (probe.value == nullptr)
      return call("perfcast_dag_segment", {state_, builder_.getInt64(probe.segment)});
    Value* value = probe.mask != nullptr ? builder_.CreateExtractElement(probe.value, probe.lane)
                                         : probe.value;
    value = value->getType()->isPointerTy()
                ? builder_.CreatePtrToInt(value, builder_.getInt64Ty())
                : builder_.CreateZExtOrTrunc(value, builder_.getInt64Ty());
    if (probe.mask != nullptr)
      value = builder_.CreateSelect(builder_.CreateExtractElement(probe.mask, probe.lane), value,
                                    builder_.getInt64(0));
    call("perfcast_dag_word", {value});
  }

  void instrument(Function& function) {
    const uint64_t number = describer_.module.functions.size();
    const std::vector<Probe> probes = describer_.describe(function);
    std::vector<Instruction*> arrivals;
    std::vector<Instruction*> exits;
    for (Instruction& instruction : instructions(function)) {
      auto* called = dyn_cast<CallBase>(&instruction);
      // Instrumented callees write memory, which matters if the module is optimised again.
      if (called != nullptr) called->removeFnAttr(Attribute::Memory);
      if (isa<LandingPadInst>(instruction) ||
          (isa_and_nonnull<CallInst>(called) && called->hasFnAttr(Attribute::ReturnsTwice)))
        arrivals.push_back(instruction.getNextNode());
      if (CallInst* tail = instruction.getParent()->getTerminatingMustTailCall();
          isa<ReturnInst, ResumeInst>(instruction))
        exits.push_back(tail != nullptr ? tail : &instruction);
    }
    function.removeFnAttr(Attribute::Memory);

    builder_.SetInsertPoint(&*function.getEntryBlock().getFirstInsertionPt());
    call("perfcast_dag_enter", {state_, builder_.getInt64(number), frame()});
    const auto leave = [&](const std::vector<Instruction*>& places, uint64_t returns) {
      for (Instruction* place : places) {
        builder_.SetInsertPoint(place);
        call("perfcast_dag_leave", {frame(), builder_.getInt64(returns)});
      }
    };
    leave(arrivals, 0);
    for (const Probe& probe : probes) send(probe);
    leave(exits, 1);
  }

  void define_state(const DagModule& description) {
    const auto define = [&](Constant* value, bool constant) {
      return new GlobalVariable(module_, value->getType(), constant, GlobalValue::PrivateLinkage,
                                value);
    };
    LLVMContext& context = module_.getContext();
    const std::vector<uint8_t> bytes = base::Json::to_cbor(description);
    const uint64_t functions = description.functions.size();
    state_->setInitializer(ConstantStruct::getAnon(
        {define(ConstantDataArray::get(context, bytes), true), builder_.getInt64(bytes.size()),
         builder_.getInt64(description.segments.size()), builder_.getInt64(functions),
         define(ConstantAggregateZero::get(ArrayType::get(builder_.getInt8Ty(), functions + 1)),
                false),
         builder_.getInt64(0)}));
    Function* constructor =
        Function::Create(FunctionType::get(builder_.getVoidTy(), false),
                         GlobalValue::InternalLinkage, "perfcast.dag.start", module_);
    builder_.SetInsertPoint(BasicBlock::Create(context, "", constructor));
    builder_.SetCurrentDebugLocation({});
    call("perfcast_dag_module", {state_});
    builder_.CreateRetVoid();
    appendToGlobalCtors(module_, constructor, 1);
  }

  Module& module_;
  IRBuilder<> builder_;
  GlobalVariable* state_;
  ModuleDescriber describer_;
};

struct AfterOptimising : PassInfoMixin<AfterOptimising> {
  std::shared_ptr<bool> compiles;
  std::shared_ptr<Sources> defined;

  PreservedAnalyses run(Module& module, ModuleAnalysisManager& /*analyses*/) const {
    const char* lto = std::getenv("PERFCAST_LTO");
    const bool left_to_linker = lto != nullptr && *lto == '1' && *compiles;
    if (!left_to_linker && module.getNamedGlobal(state_name) == nullptr)
      Instrumenter(module).run(*defined);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

void register_passes(PassBuilder& builder) {
  const auto defined = std::make_shared<Sources>();
  const auto compiles = std::make_shared<bool>();  // the linker never calls the start callback
  builder.registerPipelineStartEPCallback(
      [=](ModulePassManager& passes, OptimizationLevel /*level*/) {
        *compiles = true;
        passes.addPass(BeforeOptimising{{}, defined});
      });
  const auto last = [=](ModulePassManager& passes, OptimizationLevel /*level*/) {
    passes.addPass(AfterOptimising{{}, compiles, defined});
  };
  builder.registerOptimizerLastEPCallback(last);
  builder.registerFullLinkTimeOptimizationLastEPCallback(last);
}

}  // namespace
}  // namespace perfcast::roofline

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "perfcast-roofline", "1", perfcast::roofline::register_passes};
}
