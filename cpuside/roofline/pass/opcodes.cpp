#include "cpuside/roofline/pass/work.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace perfcast::instrument {
namespace {

using namespace llvm;
using trace::Work;

// A constant displacement or a small scale that goes only into addresses.
bool is_addressing(const Instruction& instruction, int depth = 0) {
  if (isa<GetElementPtrInst>(instruction)) return depth > 0;
  const auto* constant =
      instruction.isBinaryOp() ? dyn_cast<ConstantInt>(instruction.getOperand(1)) : nullptr;
  const unsigned opcode = instruction.getOpcode();
  const bool fits =
      isa<SExtInst, ZExtInst>(instruction) ||
      (constant != nullptr && (opcode == Instruction::Add || opcode == Instruction::Or ||
                               (opcode == Instruction::Shl && constant->getValue().ule(3))));
  return fits && depth < 3 &&
         all_of(
             instruction.users(),
             [&](const User* user) { return is_addressing(*cast<Instruction>(user), depth + 1); });
}

struct Named {
  StringRef part;
  Work work;
};

// The first whose part is in the name of a target's own intrinsic.
constexpr Named target_intrinsics[] = {{"fmadd", Work::fma},
                                       {"rsqrt", Work::multiply},
                                       {"rcp", Work::multiply},
                                       {"sqrt", Work::square_root},
                                       {"div", Work::divide},
                                       {"cvt", Work::convert},
                                       {"round", Work::convert},
                                       {"blend", Work::blend},
                                       {"perm", Work::shuffle},
                                       {"shuf", Work::shuffle},
                                       {"pack", Work::shuffle},
                                       {"pmul", Work::integer_multiply},
                                       {"pmadd", Work::integer_multiply},
                                       {"mul", Work::multiply}};

// LLVM's own, and libm's of the same names.
constexpr Named functions[] = {{"sqrt", Work::square_root},
                               {"fma", Work::fma},
                               {"fmuladd", Work::fma},
                               {"fabs", Work::move},
                               {"copysign", Work::move},
                               {"minnum", Work::add},
                               {"maxnum", Work::add},
                               {"minimum", Work::add},
                               {"maximum", Work::add},
                               {"fmin", Work::add},
                               {"fmax", Work::add},
                               {"fadd", Work::add},
                               {"fmul", Work::multiply},
                               {"floor", Work::convert},
                               {"ceil", Work::convert},
                               {"trunc", Work::convert},
                               {"rint", Work::convert},
                               {"nearbyint", Work::convert},
                               {"round", Work::convert},
                               {"lrint", Work::convert},
                               {"umul", Work::integer_multiply},
                               {"smul", Work::integer_multiply}};

}  // namespace

Work work_of(const Instruction& instruction) {
  using namespace PatternMatch;
  const bool scalar = !instruction.getType()->isVectorTy();
  switch (instruction.getOpcode()) {
    case Instruction::FAdd:
    case Instruction::FSub:
    case Instruction::FCmp: return Work::add;
    case Instruction::FMul: return Work::multiply;
    case Instruction::FDiv:
    case Instruction::FRem: return Work::divide;
    case Instruction::FNeg: return Work::move;
    case Instruction::ShuffleVector: return Work::shuffle;
    // The lowest lane of a register is the scalar itself.
    case Instruction::InsertElement:
      return match(&instruction, m_InsertElt(m_Undef(), m_Value(), m_Zero())) ? Work::forward
                                                                              : Work::blend;
    case Instruction::ExtractElement:
      return match(instruction.getOperand(1), m_Zero()) ? Work::forward : Work::blend;
    case Instruction::Select:
      return scalar && !instruction.getType()->isFloatingPointTy() ? Work::integer : Work::blend;
    case Instruction::FPExt:
    case Instruction::FPTrunc:
    case Instruction::FPToSI:
    case Instruction::FPToUI:
    case Instruction::SIToFP:
    case Instruction::UIToFP: return Work::convert;
    case Instruction::Mul: return Work::integer_multiply;
    case Instruction::SDiv:
    case Instruction::UDiv:
    case Instruction::SRem:
    case Instruction::URem:
      return isa<Constant>(instruction.getOperand(1)) ? Work::integer_multiply
                                                      : Work::integer_divide;
    case Instruction::ICmp:
      return instruction.hasOneUse() && isa<BranchInst>(instruction.user_back()) ? Work::forward
                                                                                 : Work::integer;
    case Instruction::SExt:
    case Instruction::ZExt:
    case Instruction::Trunc: return scalar ? Work::forward : Work::integer;
    default:
      return instruction.isBinaryOp() && !(scalar && is_addressing(instruction)) ? Work::integer
                                                                                 : Work::forward;
  }
}

std::optional<Work> work_of_call(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() || call.isTerminator()) return std::nullopt;
  StringRef name = callee->getName();
  const bool floating = call.getType()->isFPOrFPVectorTy();
  if (!callee->isIntrinsic()) {
    if (!floating) return std::nullopt;
    name.consume_back("f");
  } else if (cast<IntrinsicInst>(call).isAssumeLikeIntrinsic() ||
             callee->getIntrinsicID() == Intrinsic::prefetch ||
             callee->getIntrinsicID() == Intrinsic::stacksave ||
             callee->getIntrinsicID() == Intrinsic::stackrestore) {
    return Work::forward;
  } else if (callee->isTargetIntrinsic()) {
    if (!call.doesNotAccessMemory()) return std::nullopt;
    for (const auto& [part, work] : target_intrinsics) {
      if (name.contains(part)) return work;
    }
    return floating ? Work::add : Work::integer;
  } else {
    name.consume_front("llvm.");
    name.consume_front("vector.reduce.");
    name = name.split('.').first;
  }
  for (const auto& [part, work] : functions) {
    if (name == part) return work;
  }
  if (!callee->isIntrinsic() || floating || !call.doesNotAccessMemory()) return std::nullopt;
  return call.getType()->isPointerTy() ? Work::forward : Work::integer;
}

bool is_folded(const LoadInst& load) {
  if (!load.hasOneUse() || load.user_back()->getParent() != load.getParent()) return false;
  const Instruction* user = load.user_back();
  if (!isa<BinaryOperator, CmpInst, IntrinsicInst>(user)) return false;
  // An instruction has one operand in memory at most: the last that could be.
  for (const Value* operand : reverse(user->operand_values())) {
    if (isa<LoadInst>(operand) && operand->hasOneUse()) return operand == &load;
  }
  return false;
}

}  // namespace perfcast::instrument
