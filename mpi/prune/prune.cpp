#include "mpi/prune/prune.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "mpi/pass/count.h"
#include "mpi/prune/externals.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

// Values that are not needed become zeros, of which these promises would be untrue.
AttributeList without_promises(AttributeList list, LLVMContext& context) {
  for (const unsigned index : list.indexes()) {
    for (const auto kind : {Attribute::Range, Attribute::NoFPClass, Attribute::Returned})
      list = list.removeAttributeAtIndex(context, index, kind);
  }
  return list.removeFnAttribute(context, Attribute::NoInline)
      .removeFnAttribute(context, Attribute::AlwaysInline)
      .removeFnAttribute(context, Attribute::OptimizeNone);
}

Function* twin_of(Function& function, const Slice& slice) {
  ValueToValueMapTy copies;
  Function* twin = CloneFunction(&function, copies);
  twin->setName(function.getName() + ".pruned");
  twin->setLinkage(GlobalValue::InternalLinkage);
  twin->setComdat(nullptr);
  twin->setAttributes(without_promises(twin->getAttributes(), twin->getContext()));
  std::vector<Instruction*> dropped;
  for (const Instruction& instruction : instructions(function)) {
    auto* copy = cast<Instruction>(copies[&instruction]);
    // Twins are inlined where the real build could not, so a pun that works there would break here.
    for (const unsigned kind : {LLVMContext::MD_tbaa, LLVMContext::MD_tbaa_struct})
      copy->setMetadata(kind, nullptr);
    if (!slice.keeps(instruction)) dropped.push_back(copy);
  }
  for (Instruction* instruction : dropped) {
    if (!instruction->use_empty())
      instruction->replaceAllUsesWith(Constant::getNullValue(instruction->getType()));
    instruction->eraseFromParent();
  }
  // Inlining serves to close loops. A call of MPI rules that out, and would only make one huge
  // function.
  const auto calls_mpi = [](const Instruction& one) {
    return isa<CallBase>(one) && !instrument::mpi_call_of(callee_of(cast<CallBase>(one))).empty();
  };
  if (any_of(instructions(twin), calls_mpi)) twin->addFnAttr(Attribute::NoInline);
  return twin;
}

Value* flag(IRBuilder<>& builder, const char* name) {
  Constant* variable =
      builder.GetInsertBlock()->getModule()->getOrInsertGlobal(name, builder.getInt8Ty());
  return builder.CreateIsNotNull(builder.CreateLoad(builder.getInt8Ty(), variable));
}

void divert(Function& function, Function* twin) {
  BasicBlock& entry = function.getEntryBlock();
  BasicBlock* whole = entry.splitBasicBlock(instrument::gather_allocas(function));
  entry.getTerminator()->eraseFromParent();
  BasicBlock* pruned = BasicBlock::Create(function.getContext(), "", &function);
  IRBuilder<> builder(&entry);
  builder.CreateCondBr(flag(builder, "perfcast_pruned"), pruned, whole);
  builder.SetInsertPoint(pruned);
  CallInst* call =
      builder.CreateCall(twin, SmallVector<Value*>(make_pointer_range(function.args())));
  call->setAttributes(twin->getAttributes());
  call->setCallingConv(twin->getCallingConv());
  call->addFnAttr(Attribute::NoInline);
  if (function.isVarArg()) call->setTailCallKind(CallInst::TCK_MustTail);
  if (call->getType()->isVoidTy()) {
    builder.CreateRetVoid();
  } else {
    builder.CreateRet(call);
  }
}

void resolve_hints(Module& module) {
  Function* hint = module.getFunction(hint_function);
  if (hint == nullptr) return;
  for (User* user : make_early_inc_range(hint->users())) {
    auto* call = cast<CallInst>(user);
    IRBuilder<> builder(call);
    call->replaceAllUsesWith(builder.CreateSelect(flag(builder, "perfcast_hinted"),
                                                  call->getArgOperand(1), call->getArgOperand(0)));
    call->eraseFromParent();
  }
  hint->eraseFromParent();
}

}  // namespace

std::vector<Function*> add_pruned_twins(Module& module, const Slice& slice,
                                        const Functions& entries) {
  std::vector<Function*> functions;
  for (Function& function : module) {
    if (!function.isDeclaration()) functions.push_back(&function);
  }
  DenseMap<Function*, Function*> twins;
  for (Function* function : functions) twins[function] = twin_of(*function, slice);
  for (Function* function : functions) {
    for (Instruction& instruction : instructions(twins[function])) {
      auto* call = dyn_cast<CallBase>(&instruction);
      Function* twin = call != nullptr ? twins.lookup(callee_of(*call)) : nullptr;
      if (twin == nullptr) continue;
      call->setCalledOperand(twin);
      call->setAttributes(without_promises(call->getAttributes(), call->getContext()));
    }
    if (entries.contains(function)) divert(*function, twins[function]);
  }
  resolve_hints(module);
  return functions;
}

}  // namespace perfcast::mpi
