#include "mpi/slice.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "instrument/mpi/count.h"
#include "mpi/externals.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

enum Kinds : uint8_t { none = 0, floats = 1, others = 2, both = 3 };

Kinds kinds_of(const Type* type) {
  return type->isFPOrFPVectorTy() ? floats : type->isAggregateType() ? both : others;
}

bool is_ours(const Value* address) {
  return getUnderlyingObject(address)->getName().starts_with("perfcast_");
}

// Whether it runs whatever is needed of it.
bool always_runs(const Instruction& instruction) {
  if (const auto* store = dyn_cast<StoreInst>(&instruction);
      store && is_ours(store->getPointerOperand()))
    return store->getPointerOperand()->getName() != "perfcast_region";
  if (const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction)) {
    return is_contained({Intrinsic::stackrestore, Intrinsic::trap, Intrinsic::vastart,
                         Intrinsic::vacopy, Intrinsic::vaend},
                        intrinsic->getIntrinsicID());
  }
  if (const auto* call = dyn_cast<CallInst>(&instruction)) {
    const Function* callee = callee_of(*call);
    return callee == nullptr || !callee->isDeclaration() ||
           (callee->getName() != hint_function && effect_of(*call) != Effect::pure);
  }
  // An integer from a number may be an index, which an unpruned rank beside the pruned ones uses.
  return instruction.isTerminator() || instruction.isVolatile() || instruction.isAtomic() ||
         isa<LandingPadInst, VAArgInst, FPToSIInst, FPToUIInst>(instruction);
}

// With MPI_MAXLOC, or the program's own operation, a number decides which integer a rank gets.
bool may_choose_by_floats(const CallBase& reduction) {
  const StringRef operation = reduction.getArgOperand(4)->getName();
  if (operation.starts_with("ompi_mpi_op_")) return operation.ends_with("loc");
  return any_of(
      std::array{"ompi_mpi_op_maxloc", "ompi_mpi_op_minloc", "MPI_Op_create", "mpi_op_create_"},
      [&](const char* name) { return reduction.getModule()->getNamedValue(name) != nullptr; });
}

class Slicer {
 public:
  Slicer(const Module& module, const Functions& entries) : points_to_(module, entries) {
    for (const Function* function : entries) need_result(function);
    // Each pass goes backwards, as needs do.
    while (std::exchange(changed_, false)) {
      for (const Function& function : module) {
        for (const BasicBlock& block : reverse(function)) {
          for (const Instruction& instruction : reverse(block)) visit(instruction);
        }
      }
    }
    for (const Function& function : module) {
      for (const Instruction& instruction : instructions(function)) explain(instruction);
    }
  }

  Slice result;

 private:
  void need(const Value* value) {
    if (isa<Instruction, Argument>(value)) changed_ |= result.needed.insert(value).second;
  }
  void need_result(const Function* function) { changed_ |= result.results.insert(function).second; }
  void need(const Objects& objects, Kinds kinds) {
    if ((kinds & floats) != 0) changed_ |= floats_ |= objects;
    if ((kinds & others) != 0) changed_ |= others_ |= objects;
  }
  void need_memory(const Value* address, Kinds kinds) { need(points_to_.of(address), kinds); }

  Kinds wanted(const Value* address) {
    const Objects& objects = points_to_.of(address);
    const auto meets = [&](const Objects& needed) {
      return needed.test(any_object) || needed.intersects(objects) ||
             (objects.test(any_object) && !needed.empty());
    };
    return static_cast<Kinds>((meets(floats_) ? floats : none) | (meets(others_) ? others : none));
  }

  // The optimiser moves floating-point data as integers too.
  bool visit_write(const Value* address, const Value* value) {
    const Kinds kinds = wanted(address);
    if (value->getType()->isFPOrFPVectorTy()) return (kinds & floats) != 0;
    if (const auto* copied = dyn_cast<LoadInst>(value))
      need_memory(copied->getPointerOperand(), kinds);
    return kinds != none;
  }

  bool writes_what_is_needed(const Instruction& instruction) {
    if (const auto* store = dyn_cast<StoreInst>(&instruction))
      return !is_ours(store->getPointerOperand()) &&
             visit_write(store->getPointerOperand(), store->getValueOperand());
    if (const auto* block = dyn_cast<MemIntrinsic>(&instruction)) {
      const Kinds kinds = wanted(block->getRawDest());
      if (const auto* copy = dyn_cast<MemTransferInst>(block))
        need_memory(copy->getRawSource(), kinds);
      return kinds != none;
    }
    const auto* masked = dyn_cast<IntrinsicInst>(&instruction);
    return masked != nullptr &&
           is_contained({Intrinsic::masked_store, Intrinsic::masked_scatter,
                         Intrinsic::masked_compressstore},
                        masked->getIntrinsicID()) &&
           visit_write(masked->getArgOperand(1), masked->getArgOperand(0));
  }

  // Integers always travel, because an unpruned rank may take them as subscripts.
  void visit_mpi(const CallBase& call) {
    const std::optional<Payload> payload = payload_of(call);
    for (unsigned i = 0; i < call.arg_size(); ++i) {
      const bool only_written = payload &&
                                payload->channel == instrument::Channel::point_to_point &&
                                payload->received == i && payload->sent != i;
      if (!only_written) need_memory(call.getArgOperand(i), others);
    }
    if (instrument::mpi_call_of(callee_of(call)) == "pack")
      need_memory(call.getArgOperand(0), floats);
    if (!payload) return;
    if (payload->channel == instrument::Channel::reduction && may_choose_by_floats(call)) {
      for (const unsigned index : {0, 1}) need_memory(call.getArgOperand(index), floats);
    }
    const unsigned bit = 1U << static_cast<unsigned>(payload->channel);
    if (payload->received && (wanted(call.getArgOperand(*payload->received)) & floats) != 0)
      changed_ |= std::exchange(result.channels, result.channels | bit) != (result.channels | bit);
    // With MPI_IN_PLACE, a collective sends from where it receives.
    for (const auto index : {payload->sent, payload->sent ? payload->received : std::nullopt}) {
      if (index && (result.channels & bit) != 0) need_memory(call.getArgOperand(*index), floats);
    }
  }

  void visit_external(const CallBase& call) {
    const Effect effect = effect_of(call);
    Objects given;
    for (const Value* argument : call.args()) {
      if (effect != Effect::output || !argument->getType()->isFPOrFPVectorTy()) need(argument);
      if (argument->getType()->isPointerTy()) given |= points_to_.of(argument);
    }
    if (effect == Effect::mpi) return visit_mpi(call);
    if (effect == Effect::clock) return;
    const StringRef name = callee_of(call)->getName();
    if (name == "free" || name.starts_with("_Zd")) return;
    if (name.starts_with("_FortranAAssign")) {
      const auto data = [&](unsigned i) {
        return points_to_.reachable(points_to_.of(call.getArgOperand(i)));
      };
      if (floats_.test(any_object) || data(0).test(any_object) || floats_.intersects(data(0)))
        need(data(1), floats);
      return need(points_to_.reachable(given), others);
    }
    need(points_to_.reachable(given),
         effect == Effect::unknown || effect == Effect::pure ? both : others);
  }

  void visit_call(const CallBase& call) {
    const Function* callee = callee_of(call);
    if (callee != nullptr && callee->getName() == hint_function) return need(call.getArgOperand(1));
    if (callee != nullptr && callee->isDeclaration() && !callee->isIntrinsic())
      return visit_external(call);
    const bool known = callee != nullptr && !callee->isDeclaration();
    need(call.getCalledOperand());
    if (known && result.needed.contains(&call)) need_result(callee);
    for (unsigned i = 0; i < call.arg_size(); ++i) {
      const Value* argument = call.getArgOperand(i);
      if (!known || i >= callee->arg_size() || argument->getType()->isPointerTy() ||
          result.needed.contains(callee->getArg(i)))
        need(argument);
      // Masked loads and inline assembly read; an indirect call may be of a library's function.
      if (!known && !isa<MemIntrinsic>(call) && call.mayReadFromMemory() &&
          argument->getType()->isPtrOrPtrVectorTy())
        need_memory(argument, callee != nullptr ? kinds_of(call.getType()) : both);
    }
  }

  // A small struct travels in integer registers, with its floating-point members.
  void follow_float_bits(const Instruction& instruction) {
    const auto mark = [&](const Value* value) { changed_ |= float_bits_.insert(value).second; };
    if (const auto* call = dyn_cast<CallBase>(&instruction)) {
      const Function* callee = callee_of(*call);
      if (callee == nullptr || callee->isDeclaration()) return;
      if (float_bits_.contains(call)) mark(callee);
      for (const auto [formal, actual] : zip(callee->args(), call->args())) {
        if (float_bits_.contains(&formal)) mark(actual);
      }
    } else if ((isa<BitCastInst>(instruction) && instruction.getType()->isFPOrFPVectorTy()) ||
               float_bits_.contains(isa<ReturnInst>(instruction)
                                        ? static_cast<const Value*>(instruction.getFunction())
                                        : &instruction)) {
      for (const Value* operand : instruction.operands()) {
        if (!operand->getType()->isPointerTy()) mark(operand);
      }
    }
  }

  void visit(const Instruction& instruction) {
    if (writes_what_is_needed(instruction)) need(&instruction);
    if (!result.keeps(instruction)) return;
    follow_float_bits(instruction);
    if (const auto* call = dyn_cast<CallBase>(&instruction)) return visit_call(*call);
    const auto* leaves = dyn_cast<ReturnInst>(&instruction);
    if (leaves && !result.results.contains(leaves->getFunction()) &&
        !leaves->getFunction()->getReturnType()->isPointerTy())
      return;
    for (const Value* operand : instruction.operands()) need(operand);
    if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction) &&
        !is_ours(instruction.getOperand(0))) {
      const bool as_floats = float_bits_.contains(&instruction);
      need_memory(instruction.getOperand(0), as_floats ? both : kinds_of(instruction.getType()));
    }
  }

  void explain(const Instruction& instruction) {
    const std::string place = instrument::place_of(instruction.getDebugLoc());
    if (isa<FCmpInst, FPToSIInst, FPToUIInst>(instruction) && result.keeps(instruction) &&
        !place.empty())
      result.tests.insert(place);
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr || callee_of(*call) == nullptr || !callee_of(*call)->isDeclaration() ||
        effect_of(*call) != Effect::clock)
      return;
    if (result.needed.contains(call) || any_of(call->args(), [&](const Value* argument) {
          return argument->getType()->isPointerTy() && wanted(argument) != none;
        }))
      result.clocks.insert(place);
  }

  PointsTo points_to_;
  DenseSet<const Value*> float_bits_;  // a function stands for its result
  Objects floats_;
  Objects others_;
  bool changed_ = true;
};

}  // namespace

bool Slice::keeps(const Instruction& instruction) const {
  return needed.contains(&instruction) || always_runs(instruction);
}

Slice slice(const Module& module, const Functions& entries) {
  return Slicer(module, entries).result;
}

}  // namespace perfcast::mpi
