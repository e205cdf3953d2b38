#include "mpi/points_to.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "mpi/externals.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

// The optimiser copies pointers as integers too.
bool may_hold_pointer(const Type* type) {
  const Type* element = type->getScalarType();
  return element->isPointerTy() || element->isAggregateType() ||
         (element->isIntegerTy() && element->getIntegerBitWidth() >= 64);
}

Objects anything() {
  Objects all;
  all.set(any_object);
  return all;
}

}  // namespace

PointsTo::PointsTo(const Module& module, const Functions& entries) {
  for (const GlobalVariable& global : module.globals())
    store(of(&global), global.hasInitializer() ? of(global.getInitializer()) : of(&global));
  for (const Function* function : entries) {
    for (const Argument& argument : function->args()) {
      if (!argument.getType()->isPointerTy()) continue;
      // The arguments of main are strings of their own.
      const Objects own = function->getName() == "main" ? object_for(function) : anything();
      flow(&argument, own);
      if (!own.test(any_object)) store(own, own);
    }
  }
  while (std::exchange(changed_, false)) {
    for (const Function& function : module) {
      for (const Instruction& instruction : instructions(function)) visit(instruction);
    }
  }
}

Objects PointsTo::object_for(const Value* origin) {
  const auto [entry, added] = numbers_.try_emplace(origin, contents_.size());
  if (added) contents_.emplace_back();
  Objects one;
  one.set(entry->second);
  return one;
}

Objects& PointsTo::set_of(const Value* value) {
  if (Objects* known = sets_.lookup(value)) return *known;
  Objects& set = *(sets_[value] = &storage_.emplace_back());
  if (isa<GlobalVariable, AllocaInst>(value)) {
    set = object_for(value);
  } else if (isa<ConstantExpr, ConstantAggregate>(value)) {
    for (const Value* part : cast<Constant>(value)->operands()) set |= set_of(part);
  }
  return set;
}

Objects PointsTo::load(const Objects& places) {
  if (places.test(any_object)) return anything();
  Objects values = contents_[any_object];
  for (const unsigned object : places) values |= contents_[object];
  return values;
}

void PointsTo::store(const Objects& places, const Objects& values) {
  if (values.empty()) return;
  for (const unsigned object : places) changed_ |= contents_[object] |= values;
}

void PointsTo::flow(const Value* to, const Objects& values) {
  if (may_hold_pointer(to->getType())) changed_ |= set_of(to) |= values;
}

Objects PointsTo::reachable(Objects objects) {
  for (bool grew = true; grew;) grew = objects |= load(objects);
  return objects;
}

void PointsTo::visit(const Instruction& instruction) {
  if (const auto* call = dyn_cast<CallBase>(&instruction)) return visit(*call);
  if (const auto* write = dyn_cast<StoreInst>(&instruction))
    return store(of(write->getPointerOperand()), of(write->getValueOperand()));
  if (const auto* result = dyn_cast<ReturnInst>(&instruction); result && result->getReturnValue())
    changed_ |= returned_[result->getFunction()] |= of(result->getReturnValue());
  if (!may_hold_pointer(instruction.getType())) return;
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    flow(&instruction, load(of(instruction.getOperand(0))));
    if (!isa<LoadInst>(instruction))
      store(of(instruction.getOperand(0)), of(instruction.operands().end()[-1]));
  } else if (isa<VAArgInst, LandingPadInst>(instruction)) {
    flow(&instruction, anything());
  } else if (isa<GetElementPtrInst>(instruction)) {
    flow(&instruction,
         of(instruction.getOperand(isa<ConstantPointerNull>(instruction.getOperand(0)) ? 1 : 0)));
  } else if (!isa<AllocaInst>(instruction)) {
    for (const Value* operand : instruction.operands()) flow(&instruction, of(operand));
  }
}

void PointsTo::visit(const CallBase& call) {
  const Function* callee = callee_of(call);
  const auto argument = [&](unsigned i) -> const Objects& { return of(call.getArgOperand(i)); };
  if (callee == nullptr) return flow(&call, anything());
  if (!callee->isDeclaration()) {
    for (unsigned i = 0; i < std::min<size_t>(call.arg_size(), callee->arg_size()); ++i)
      flow(callee->getArg(i), argument(i));
    return flow(&call, returned_.lookup(callee));
  }
  Objects given;
  for (const Value* value : call.args()) {
    if (callee->isIntrinsic() || value->getType()->isPointerTy()) given |= of(value);
  }
  switch (callee->getIntrinsicID()) {
    case Intrinsic::not_intrinsic: break;
    case Intrinsic::memcpy:
    case Intrinsic::memcpy_inline:
    case Intrinsic::memmove:
    case Intrinsic::vacopy: return store(argument(0), load(argument(1)));
    case Intrinsic::vastart: return store(argument(0), anything());
    case Intrinsic::masked_load:
    case Intrinsic::masked_gather: return flow(&call, load(argument(0)));
    case Intrinsic::masked_store:
    case Intrinsic::masked_scatter: return store(argument(1), argument(0));
    default: return flow(&call, given);
  }
  const Effect effect = effect_of(call);
  const Objects own = object_for(&call);
  if (effect == Effect::allocates) store(argument(0), own);
  // flang assigns arrays through descriptors, whose first word points to the data.
  if (callee->getName().starts_with("_FortranAAssign")) {
    store(argument(0), own);
    store(load(argument(0)), load(load(argument(1))));
  } else if (effect == Effect::unknown) {
    given |= own;
    store(given, load(given) | given);
    given = load(given);
  }
  if (call.getType()->isPointerTy() || call.getType()->isAggregateType())
    flow(&call, call.returnDoesNotAlias() && effect != Effect::unknown ? own : given | own);
}

}  // namespace perfcast::mpi
