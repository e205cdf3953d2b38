// The slice also goes through datatypes and errno. A function that it does not know is taken to
// read all that it can reach. Floating-point payloads are delivered only if the slice needs them.

#include "mpi/prune/slice.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "mpi/prune/needed_memory.h"

namespace perfcast::mpi {

using namespace llvm;

namespace {

bool is_runtime_variable(const Value* address) {
  const auto* global = dyn_cast<GlobalVariable>(getUnderlyingObject(address));
  return global != nullptr && global->isDeclaration() && global->getName().starts_with("perfcast_");
}

bool is_masked_store(const Instruction& instruction) {
  const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  return intrinsic != nullptr && is_contained({Intrinsic::masked_store, Intrinsic::masked_scatter,
                                               Intrinsic::masked_compressstore},
                                              intrinsic->getIntrinsicID());
}

bool has_unknown_effect(const IntrinsicInst& intrinsic) {
  return intrinsic.doesNotReturn() ||
         (intrinsic.mayWriteToMemory() && !intrinsic.onlyAccessesInaccessibleMemory() &&
          !isa<MemIntrinsic>(intrinsic) && !is_masked_store(intrinsic) &&
          !intrinsic.isAssumeLikeIntrinsic() &&
          intrinsic.getIntrinsicID() != Intrinsic::prefetch) ||
         intrinsic.getIntrinsicID() == Intrinsic::set_rounding;
}

// Whether it is kept even if nothing needs it. The Slicer decides for calls of external functions.
bool always_runs(const Instruction& instruction) {
  if (const auto* store = dyn_cast<StoreInst>(&instruction);
      store && is_runtime_variable(store->getPointerOperand()))
    return store->getPointerOperand()->getName() != "perfcast_region";
  if (const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction))
    return has_unknown_effect(*intrinsic);
  if (const auto* call = dyn_cast<CallInst>(&instruction))
    return callee_of(*call) == nullptr || !callee_of(*call)->isDeclaration();
  // A float that is converted to an integer may be sent to an unpruned rank, and used as an index.
  return instruction.isTerminator() || instruction.isVolatile() || instruction.isAtomic() ||
         isa<LandingPadInst, VAArgInst, FPToSIInst, FPToUIInst>(instruction);
}

bool calls_external(const CallBase& call) {
  const Function* callee = callee_of(call);
  return callee == nullptr ||
         (callee->isDeclaration() && !callee->isIntrinsic() && callee->getName() != hint_function);
}

// Memory is needed in two ways. What control depends on must be exact, so every write to it stays.
// Besides, an unpruned rank may take the integers that it is sent as subscripts, and a library must
// find valid strings and descriptors. For those, writes of all but floating-point numbers stay.
class Slicer {
 public:
  Slicer(const Module& module, const Functions& entries)
      : layout_(module.getDataLayout()), points_to_(module, entries) {
    for (const Function* function : entries) need_result(function);
    find_hidden_paths(module);
    // Needs spread backwards, between callers and callees, so the passes alternate their direction.
    for (std::vector order = points_to_.functions(); std::exchange(changed_, false);
         std::ranges::reverse(order)) {
      for (const Function* function : order) {
        for (const BasicBlock& block : reverse(*function)) {
          for (const Instruction& instruction : reverse(block)) visit(instruction);
        }
      }
    }
    for (const Function* function : points_to_.functions()) {
      for (const Instruction& instruction : instructions(function)) note_places(instruction);
    }
  }

  Slice result;

 private:
  // Finds how a value could come back to the program other than through its own memory.
  void find_hidden_paths(const Module& module) {
    reads_errno_ = uses_any(module, "__errno_location");
    reads_flags_ = uses_any(module,
                            "fetestexcept fegetexceptflag feenableexcept fegetenv feholdexcept "
                            "llvm.x86.sse.stmxcsr llvm.get.fpenv*");
    reads_console_ = uses_any(module, "freopen* dup2 dup3");
    for (const Function& function : module)
      reads_console_ |= function.getName().contains("5rdbufEP");  // as in cout.rdbuf(text)
    for (const GlobalVariable& global : module.globals()) {
      if (global.isDeclaration() && !is_runtime_variable(&global) &&
          !global.getName().starts_with("ompi_"))
        need(anywhere_in(points_to_.reachable(points_to_.of(&global).objects)));
    }
    for (const Function* function : points_to_.functions()) {
      for (const Instruction& instruction : instructions(function)) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        if (call == nullptr || !calls_external(*call)) continue;
        reads_files_ |=
            is_contained({Effect::reads_file, Effect::unknown}, points_to_.effect(*call));
        reads_console_ |= opens_standard_unit(*call);
      }
    }
    reads_files_ |= reads_console_;
    if (any_of(module, [&](const Function& function) { return moves_any_data(function); })) {
      need(anywhere_in(only(any_object)));
      result.channels = UINT_MAX;
    }
  }

  // Its buffers are not followed, or it is called through a pointer.
  bool moves_any_data(const Function& function) const {
    const std::string call = mpi_call_of(&function);
    return !call.empty() && !function.use_empty() &&
           (!is_only_called(function) || (reads_files_ && call.starts_with("file_write")) ||
            matches_any(call,
                        "win_create win_allocate* file_read* alltoallw comm_set_attr attr_put"));
  }

  static bool opens_standard_unit(const CallBase& call) {
    if (callee_of(call) == nullptr || callee_of(call)->getName() != "_FortranAioBeginOpenUnit")
      return false;
    return is_contained<std::optional<int64_t>>({0, 5, 6}, constant_argument(call, 0));
  }

  void need(const Value* value) {
    if (isa<Instruction, Argument>(value)) changed_ |= result.needed.insert(value).second;
  }
  void need_result(const Function* function) {
    changed_ |= result.needed_returns.insert(function).second;
  }
  void need(const Memory& memory) { changed_ |= exact_.add(memory); }
  void need(const Pointer& pointer) { need(Memory{pointer}); }
  void need_integers(const Memory& memory) { changed_ |= integers_.add(memory); }

  Memory at(const Value* address, Type* type) {
    return {points_to_.of(address), layout_.getTypeStoreSize(type).getKnownMinValue()};
  }
  Memory around(const Value* address) { return {anywhere_in(points_to_.of(address).objects)}; }

  bool writes_what_is_needed(const Memory& memory, const Type* type) const {
    return exact_.overlaps(memory) || (!type->isFPOrFPVectorTy() && integers_.overlaps(memory));
  }

  // True if any of it is needed.
  bool follow_copy(const Memory& to, const Memory& from) {
    if (exact_.overlaps(to)) {
      need(from);
    } else if (integers_.overlaps(to)) {
      need_integers(from);
    } else {
      return false;
    }
    return true;
  }

  bool writes_what_is_needed(const Instruction& instruction) {
    if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
      Type* type = store->getValueOperand()->getType();
      return !is_runtime_variable(store->getPointerOperand()) &&
             writes_what_is_needed(at(store->getPointerOperand(), type), type);
    }
    if (const auto* block = dyn_cast<MemIntrinsic>(&instruction)) {
      const auto* length = dyn_cast<ConstantInt>(block->getLength());
      const uint64_t bytes = length != nullptr ? length->getZExtValue() : Memory::to_the_end;
      const auto* copy = dyn_cast<MemTransferInst>(block);
      return follow_copy(
          {points_to_.of(block->getRawDest()), bytes},
          {copy != nullptr ? points_to_.of(copy->getRawSource()) : Pointer(), bytes});
    }
    return is_masked_store(instruction) &&
           writes_what_is_needed(around(instruction.getOperand(1)),
                                 instruction.getOperand(0)->getType());
  }

  // A receive that is needed makes every send needed that it could match.
  void visit_payload(const CallBase& call, const Payload& payload) {
    std::optional<MessageBuffer> sent;
    std::optional<MessageBuffer> received;
    if (payload.sent) sent = points_to_.buffer(call, *payload.sent);
    if (payload.received) received = points_to_.buffer(call, *payload.received);
    if (!payload.channel) {
      follow_copy(received->memory, sent->memory);
      return;
    }
    const unsigned shift = content_shift(*payload.channel);
    if (received && exact_.overlaps(received->memory)) {
      const unsigned channels = result.channels | received->content << shift;
      changed_ |= std::exchange(result.channels, channels) != channels;
    }
    // With MPI_IN_PLACE, a collective sends from where it receives.
    if (payload.channel == Channel::point_to_point) received.reset();
    for (const std::optional<MessageBuffer>& buffer : {sent, received}) {
      if (!buffer) continue;
      if (buffer->content != floats) need_integers(buffer->memory);
      if ((result.channels >> shift & buffer->content) != 0) need(buffer->memory);
    }
  }

  void visit_mpi(const CallBase& call) {
    const std::optional<Payload> payload = payload_of(call);
    if (payload) visit_payload(call, *payload);
    const bool only_names_memory =
        matches_any(mpi_call_of(callee_of(call)), "get_address buffer_attach f_sync_reg");
    for (unsigned i = 0; i < call.arg_size(); ++i) {
      const auto is_here = [&](const auto& buffer) { return buffer && buffer->address == i; };
      const Value* argument = call.getArgOperand(i);
      if (!argument->getType()->isPointerTy() || (i == 0 && only_names_memory) ||
          (payload && (is_here(payload->sent) || is_here(payload->received))))
        continue;
      // An integer, or the first of an array of them.
      need({points_to_.of(argument), sizeof(int)});
      need_integers({points_to_.of(argument)});
    }
  }

  // printf returns a length, which depends on the numbers that it formats.
  bool is_output_needed(const CallBase& call, Effect effect) const {
    return (effect == Effect::prints ? reads_console_ : reads_files_) ||
           (!call.use_empty() && callee_of(call)->getName().contains("printf"));
  }

  void visit_external(const CallBase& call) {
    Effect effect = points_to_.effect(call);
    const bool is_output = effect == Effect::prints || effect == Effect::writes_file;
    if (is_output && is_output_needed(call, effect)) effect = Effect::memory_only;
    for (const Value* operand : call.operands()) {
      if (!is_output || effect == Effect::memory_only || !operand->getType()->isFPOrFPVectorTy())
        need(operand);
    }
    if (effect == Effect::mpi) return visit_mpi(call);
    if (effect == Effect::clock ||
        (effect == Effect::bookkeeping && matches_any(callee_of(call)->getName(), "free _Zd*")))
      return;
    const Objects given = points_to_.argument_objects(call);
    // What it returns may be memory that it reads later, or that it was given earlier.
    if (effect == Effect::pure || effect >= Effect::memory_only)
      return need(anywhere_in(points_to_.reachable(given | points_to_.of(&call).objects)));
    need_integers({anywhere_in(points_to_.reachable(given))});
    if (effect == Effect::reads_text) need(points_to_.of(call.getArgOperand(0)));
    if (effect == Effect::reads_text && call.arg_size() > 1)
      need(points_to_.of(call.getArgOperand(1)));
    if (effect == Effect::assigns) {
      const auto data = [&](unsigned i) {
        const Objects& descriptor = points_to_.of(call.getArgOperand(i)).objects;
        return Memory{anywhere_in(points_to_.reachable(points_to_.load(descriptor).objects))};
      };
      follow_copy(data(0), data(1));
    }
  }

  void visit_call(const CallBase& call) {
    if (calls_external(call)) return visit_external(call);
    const Function* callee = callee_of(call);
    if (callee->getName() == hint_function) return need(call.getArgOperand(1));
    const bool known = !callee->isDeclaration();
    if (known && result.needed.contains(&call)) need_result(callee);
    for (unsigned i = 0; i < call.arg_size(); ++i) {
      const Value* argument = call.getArgOperand(i);
      if (!known || i >= callee->arg_size() || argument->getType()->isPointerTy() ||
          result.needed.contains(callee->getArg(i)))
        need(argument);
      // Some intrinsics read memory, such as masked loads.
      if (!known && !isa<MemIntrinsic>(call) && call.mayReadFromMemory() &&
          argument->getType()->isPtrOrPtrVectorTy())
        need(around(argument));
    }
  }

  bool has_needed_effect(const Instruction& instruction) {
    if (reads_flags_ && (instruction.getType()->isFPOrFPVectorTy() || isa<FCmpInst>(instruction)))
      return true;
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr || callee_of(*call) == nullptr || !calls_external(*call))
      return writes_what_is_needed(instruction);
    return points_to_.effect(*call) != Effect::pure ||
           (reads_errno_ && looks_like_maths(callee_of(*call)) && call->mayWriteToMemory());
  }

  void visit(const Instruction& instruction) {
    if (has_needed_effect(instruction)) result.effects.insert(&instruction);
    if (!result.keeps(instruction)) return;
    if (const auto* call = dyn_cast<CallBase>(&instruction)) return visit_call(*call);
    const auto* leaves = dyn_cast<ReturnInst>(&instruction);
    if (leaves && !result.needed_returns.contains(leaves->getFunction()) &&
        !leaves->getFunction()->getReturnType()->isPointerTy())
      return;
    for (const Value* operand : instruction.operands()) need(operand);
    if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction) &&
        !is_runtime_variable(instruction.getOperand(0)))
      need(at(instruction.getOperand(0), instruction.getType()));
  }

  void note_places(const Instruction& instruction) {
    const std::string place = place_of(instruction.getDebugLoc());
    if (isa<FCmpInst, FPToSIInst, FPToUIInst>(instruction) && result.keeps(instruction) &&
        !place.empty())
      result.float_tests.insert(place);
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr || !calls_external(*call) || points_to_.effect(*call) != Effect::clock)
      return;
    const auto is_read = [&](const Value* argument) {
      return argument->getType()->isPointerTy() && exact_.overlaps({points_to_.of(argument), 16});
    };
    if (result.needed.contains(call) || any_of(call->args(), is_read))
      result.clock_reads.insert(place);
  }

  const DataLayout& layout_;
  PointsTo points_to_;
  NeededMemory exact_;
  NeededMemory integers_;
  bool reads_errno_ = false;
  bool reads_flags_ = false;  // of floating-point exceptions
  bool reads_files_ = false;
  bool reads_console_ = false;
  bool changed_ = true;
};

}  // namespace

bool Slice::keeps(const Instruction& instruction) const {
  return needed.contains(&instruction) || effects.contains(&instruction) ||
         always_runs(instruction);
}

Slice slice(const Module& module, const Functions& entries) {
  return Slicer(module, entries).result;
}

}  // namespace perfcast::mpi
