#include "gpu/replay/jit/common_builtins.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include <map>

namespace perfcast::replay {
namespace {

namespace id = llvm::Intrinsic;
using llvm::IRBuilder;
using llvm::StringRef;
using llvm::Type;
using llvm::Value;
using Values = llvm::SmallVector<Value*, 3>;

Value* floating(IRBuilder<>& builder, StringRef name, const Values& x) {
  static const std::map<StringRef, id::ID> intrinsics{
      {"ceil", id::ceil},   {"copysign", id::copysign}, {"fabs", id::fabs},   {"floor", id::floor},
      {"fma", id::fma},     {"fmax", id::maxnum},       {"fmin", id::minnum}, {"rint", id::rint},
      {"round", id::round}, {"sqrt", id::sqrt},         {"trunc", id::trunc}};
  if (const auto found = intrinsics.find(name); found != intrinsics.end())
    return builder.CreateIntrinsic(found->second, {x[0]->getType()}, x);
  if (name == "mad") return builder.CreateFAdd(builder.CreateFMul(x[0], x[1]), x[2]);
  if (name == "min") return builder.CreateSelect(builder.CreateFCmpOLT(x[0], x[1]), x[0], x[1]);
  if (name == "max") return builder.CreateSelect(builder.CreateFCmpOGT(x[0], x[1]), x[0], x[1]);
  if (name == "clamp") return builder.CreateMinNum(builder.CreateMaxNum(x[0], x[1]), x[2]);
  return nullptr;
}

Value* integer(IRBuilder<>& builder, StringRef name, const Values& x, bool is_signed) {
  const auto binary = [&](id::ID with_sign, id::ID without, Value* a, Value* b) {
    return builder.CreateBinaryIntrinsic(is_signed ? with_sign : without, a, b);
  };
  if (name == "min") return binary(id::smin, id::umin, x[0], x[1]);
  if (name == "max") return binary(id::smax, id::umax, x[0], x[1]);
  if (name == "clamp")
    return binary(id::smin, id::umin, binary(id::smax, id::umax, x[0], x[1]), x[2]);
  if (name == "add_sat") return binary(id::sadd_sat, id::uadd_sat, x[0], x[1]);
  if (name == "sub_sat") return binary(id::ssub_sat, id::usub_sat, x[0], x[1]);
  if (name == "abs") return is_signed ? binary(id::abs, id::abs, x[0], builder.getFalse()) : x[0];
  if (name == "clz") return binary(id::ctlz, id::ctlz, x[0], builder.getFalse());
  if (name == "popcount") return builder.CreateUnaryIntrinsic(id::ctpop, x[0]);
  if (name == "rotate")
    return builder.CreateIntrinsic(id::fshl, {x[0]->getType()}, {x[0], x[0], x[1]});
  if (name == "mul24") return builder.CreateMul(x[0], x[1]);
  if (name == "mad24") return builder.CreateAdd(builder.CreateMul(x[0], x[1]), x[2]);
  return nullptr;
}

// Work-groups with global atomics replay one at a time, so a plain load and store are atomic.
Value* atomic(IRBuilder<>& builder, StringRef name, Values x, Type* type, bool is_signed) {
  using Update = llvm::AtomicRMWInst;
  const std::map<StringRef, Update::BinOp> updates{{"add", Update::Add},
                                                   {"inc", Update::Add},
                                                   {"sub", Update::Sub},
                                                   {"dec", Update::Sub},
                                                   {"and", Update::And},
                                                   {"or", Update::Or},
                                                   {"xor", Update::Xor},
                                                   {"xchg", Update::Xchg},
                                                   {"cmpxchg", Update::Xchg},
                                                   {"min", is_signed ? Update::Min : Update::UMin},
                                                   {"max", is_signed ? Update::Max : Update::UMax}};
  const auto update = updates.find(name);
  if (update == updates.end() || !type->isIntegerTy()) return nullptr;
  if (x.size() == 1) x.push_back(llvm::ConstantInt::get(type, 1));
  Value* old = builder.CreateAlignedLoad(type, x[0], llvm::Align(1));
  Value* updated = llvm::buildAtomicRMWValue(update->second, builder, old, x.back());
  if (name == "cmpxchg")
    updated = builder.CreateSelect(builder.CreateICmpEQ(old, x[1]), updated, old);
  builder.CreateAlignedStore(updated, x[0], llvm::Align(1));
  return old;
}

}  // namespace

Value* expand_builtin(llvm::CallInst& call, const kernelpass::Builtin& builtin) {
  IRBuilder<> builder(&call);
  StringRef name = builtin.name;
  Type* type = call.getType();
  Values x(call.args());
  if (x.empty()) return nullptr;
  const bool is_signed = !builtin.parameters[0].scalar.starts_with('u');
  if (name.consume_front("atomic_") || name.consume_front("atom_"))
    return atomic(builder, name, x, type, is_signed);
  if (name.consume_front("convert_")) {
    if (name.contains('_')) return nullptr;  // it saturates, or has a rounding mode
    return builder.CreateCast(
        llvm::CastInst::getCastOpcode(x[0], is_signed, type, !name.starts_with("u")), x[0], type);
  }
  if (llvm::any_of(
          x, [&](Value* one) { return one->getType()->getScalarType() != type->getScalarType(); }))
    return nullptr;
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  for (Value*& one : x) {
    if (vector != nullptr && !one->getType()->isVectorTy())
      one = builder.CreateVectorSplat(vector->getNumElements(), one);
  }
  if (llvm::any_of(x, [&](Value* one) { return one->getType() != type; })) return nullptr;
  return type->isFPOrFPVectorTy() ? floating(builder, name, x)
                                  : integer(builder, name, x, is_signed);
}

}  // namespace perfcast::replay
