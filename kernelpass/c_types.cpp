#include "kernelpass/c_types.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "kernelpass/ir.h"

namespace perfcast::kernelpass {
namespace {

template <class T>
[[noreturn]] void cannot_spell(const T& thing) {
  std::string text;
  llvm::raw_string_ostream(text) << thing;
  base::fail("its IR holds `{}`, which cannot be written as OpenCL C", text);
}

bool is_standard_width(unsigned width) {
  return width == 2 || width == 3 || width == 4 || width == 8 || width == 16;
}

}  // namespace

unsigned value_bits(const llvm::Type* scalar) {
  return scalar->isPointerTy() || scalar->isTargetExtTy() ? 64 : scalar->getScalarSizeInBits();
}

unsigned container_bits(const llvm::Type* scalar) {
  return llvm::PowerOf2Ceil(std::max(8U, value_bits(scalar)));
}

bool is_native(const llvm::Type* type) {
  const llvm::Type* scalar = type->getScalarType();
  return value_bits(scalar) == container_bits(scalar) && value_bits(scalar) <= 64 &&
         !scalar->isHalfTy() && (!type->isVectorTy() || is_standard_width(components(type)));
}

std::string Spelling::type(const llvm::Type* type) {
  if (type->isVectorTy()) {
    const std::string scalar = this->type(type->getScalarType());
    const unsigned width = components(type);
    if (is_standard_width(width) && container_bits(type->getScalarType()) <= 64) {
      return scalar + std::to_string(width);
    }
    const std::string name = fmt::format("pc_{}_x{}", scalar, width);
    typedefs_[name] = fmt::format("{} __attribute__((ext_vector_type({})))", scalar, width);
    return name;
  }
  if (type->isFloatTy()) return "float";
  if (type->isDoubleTy()) return "double";
  if (type->isIntOrPtrTy() || type->isHalfTy() || type->isTargetExtTy()) {
    static constexpr std::array names{"uchar", "ushort", "uint", "ulong", "__uint128_t"};
    if (container_bits(type) <= 128) return names[llvm::Log2_32(container_bits(type) / 8)];
  }
  cannot_spell(*type);
}

std::string Spelling::memory_type(const llvm::Type* type) {
  const std::string plain = this->type(type);
  const std::string name = "pcm_" + plain;
  typedefs_[name] = plain + " __attribute__((aligned(1), may_alias))";
  return name;
}

std::string Spelling::typedefs() const {
  std::string text;
  for (const auto& [name, meaning] : typedefs_)
    text += fmt::format("typedef {} {};\n", meaning, name);
  return text;
}

std::string Spelling::scalar_constant(const llvm::Value* value) {
  const auto literal = [&](const llvm::APInt& bits) {
    if (bits.getBitWidth() <= 64) {
      return fmt::format("(({}){}UL)", type(value->getType()), bits.getZExtValue());
    }
    return fmt::format("(({}){}UL << 64 | {}UL)", type(value->getType()),
                       bits.lshr(64).getZExtValue(), bits.trunc(64).getZExtValue());
  };
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(value))
    return literal(integer->getValue());
  if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(value)) {
    const llvm::APInt bits = real->getValueAPF().bitcastToAPInt();
    if (value->getType()->isHalfTy()) return literal(bits);
    return fmt::format("as_{}({}{})", type(value->getType()), bits.getZExtValue(),
                       bits.getBitWidth() == 32 ? "U" : "UL");
  }
  if (llvm::isa<llvm::UndefValue>(value) || llvm::cast<llvm::Constant>(value)->isNullValue()) {
    return fmt::format("(({})0)", type(value->getType()));
  }
  if (const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(value)) {
    if (expression->isCast() && is_native(value->getType()) && value->getType()->isIntOrPtrTy()) {
      return fmt::format("(({}){})", type(value->getType()),
                         this->value(expression->getOperand(0)));
    }
    llvm::APInt offset(64, 0);
    const auto* address = llvm::dyn_cast<llvm::GEPOperator>(value);
    if (address != nullptr &&
        address->accumulateConstantOffset(llvm::DataLayout("i64:64"), offset)) {
      return fmt::format("({} + {}UL)", this->value(address->getPointerOperand()),
                         offset.getZExtValue());
    }
  }
  cannot_spell(*value);
}

std::string Spelling::value(const llvm::Value* value) {
  if (!llvm::isa<llvm::Constant>(value)) {
    return fmt::format("v{}", numbers_.try_emplace(value, numbers_.size()).first->second);
  }
  if (!value->getType()->isVectorTy()) return scalar_constant(value);
  std::vector<std::string> parts(components(value->getType()));
  for (unsigned i = 0; i < parts.size(); ++i) parts[i] = component(value, i);
  return fmt::format("(({})({}))", type(value->getType()), fmt::join(parts, ", "));
}

std::string Spelling::component(const llvm::Value* value, unsigned index) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  if (constant == nullptr || !value->getType()->isVectorTy()) {
    return this->value(value) + selector(value->getType(), index);
  }
  const llvm::Constant* part = constant->getAggregateElement(index);
  if (part == nullptr) cannot_spell(*value);
  return scalar_constant(part);
}

std::string Spelling::selector(const llvm::Type* type, unsigned index) {
  if (!type->isVectorTy()) return "";
  return is_standard_width(components(type)) ? fmt::format(".s{:x}", index)
                                             : fmt::format("[{}]", index);
}

}  // namespace perfcast::kernelpass
