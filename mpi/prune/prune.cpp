#include "mpi/prune/prune.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace perfcast::mpi {

using namespace llvm;

namespace {

// Values that are not needed become zeros, for which these attributes may not hold.
AttributeList without_value_attributes(AttributeList list, LLVMContext& context) {
  for (const unsigned index : list.indexes()) {
    for (const auto kind : {Attribute::Range, Attribute::NoFPClass, Attribute::Returned})
      list = list.removeAttributeAtIndex(context, index, kind);
  }
  return list.removeFnAttribute(context, Attribute::NoInline)
      .removeFnAttribute(context, Attribute::AlwaysInline)
      .removeFnAttribute(context, Attribute::OptimizeNone);
}

Function* pruned_clone_of(Function& function, const Slice& slice) {
  ValueToValueMapTy copies;
  Function* clone = CloneFunction(&function, copies);
  clone->setName(function.getName() + ".pruned");
  clone->setLinkage(GlobalValue::InternalLinkage);
  clone->setComdat(nullptr);
  clone->setAttributes(without_value_attributes(clone->getAttributes(), clone->getContext()));
  std::vector<Instruction*> dropped;
  for (const Instruction& instruction : instructions(function)) {
    auto* copy = cast<Instruction>(copies[&instruction]);
    // Clones are inlined across files, so type punning that works in the real build could break.
    for (const unsigned kind : {LLVMContext::MD_tbaa, LLVMContext::MD_tbaa_struct})
      copy->setMetadata(kind, nullptr);
    if (!slice.keeps(instruction)) dropped.push_back(copy);
  }
  for (Instruction* instruction : dropped) {
    if (!instruction->use_empty())
      instruction->replaceAllUsesWith(Constant::getNullValue(instruction->getType()));
    instruction->eraseFromParent();
  }
  // A loop that calls MPI has no closed form, so inlining would only make one huge function.
  const auto calls_mpi = [](const Instruction& one) {
    return isa<CallBase>(one) && !mpi_call_of(callee_of(cast<CallBase>(one))).empty();
  };
  if (any_of(instructions(clone), calls_mpi)) clone->addFnAttr(Attribute::NoInline);
  return clone;
}

Value* flag(IRBuilder<>& builder, const char* name) {
  Constant* variable =
      builder.GetInsertBlock()->getModule()->getOrInsertGlobal(name, builder.getInt8Ty());
  return builder.CreateIsNotNull(builder.CreateLoad(builder.getInt8Ty(), variable));
}

void branch_to_clone(Function& function, Function* clone) {
  BasicBlock& entry = function.getEntryBlock();
  BasicBlock* whole = entry.splitBasicBlock(gather_allocas(function));
  entry.getTerminator()->eraseFromParent();
  BasicBlock* pruned = BasicBlock::Create(function.getContext(), "", &function);
  IRBuilder<> builder(&entry);
  builder.CreateCondBr(flag(builder, "perfcast_pruned"), pruned, whole);
  builder.SetInsertPoint(pruned);
  CallInst* call =
      builder.CreateCall(clone, SmallVector<Value*>(make_pointer_range(function.args())));
  call->setAttributes(clone->getAttributes());
  call->setCallingConv(clone->getCallingConv());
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

std::vector<Function*> add_pruned_clones(Module& module, const Slice& slice,
                                         const Functions& entries) {
  std::vector<Function*> functions;
  for (Function& function : module) {
    if (!function.isDeclaration()) functions.push_back(&function);
  }
  DenseMap<Function*, Function*> clones;
  for (Function* function : functions) clones[function] = pruned_clone_of(*function, slice);
  for (Function* function : functions) {
    for (Instruction& instruction : instructions(clones[function])) {
      auto* call = dyn_cast<CallBase>(&instruction);
      Function* clone = call != nullptr ? clones.lookup(callee_of(*call)) : nullptr;
      if (clone == nullptr) continue;
      call->setCalledOperand(clone);
      call->setAttributes(without_value_attributes(call->getAttributes(), call->getContext()));
    }
    if (entries.contains(function)) branch_to_clone(*function, clones[function]);
  }
  resolve_hints(module);
  return functions;
}

}  // namespace perfcast::mpi
