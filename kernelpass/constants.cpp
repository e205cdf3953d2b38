#include "kernelpass/constants.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DataLayout.h>

#include "base/error.h"

namespace perfcast::kernelpass {
namespace {

void write_constant(const llvm::Constant& value, const llvm::DataLayout& layout,
                    AddressOf address_of, uint8_t* out) {
  if (value.isNullValue() || llvm::isa<llvm::UndefValue>(value)) return;
  llvm::Type* type = value.getType();
  const auto write = [&](const llvm::APInt& bits) {
    llvm::StoreIntToMemory(bits, out, layout.getTypeStoreSize(type));
  };
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&value)) {
    write(integer->getValue());
  } else if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&value)) {
    write(real->getValueAPF().bitcastToAPInt());
  } else if (type->isPointerTy()) {
    llvm::APInt offset(64, 0);
    const auto* target = llvm::dyn_cast<llvm::GlobalVariable>(
        value.stripAndAccumulateConstantOffsets(layout, offset, true));
    base::require(target != nullptr, "a constant holds a pointer that replay cannot follow");
    write(offset + address_of(*target));
  } else {
    auto* record = llvm::dyn_cast<llvm::StructType>(type);
    for (unsigned i = 0; const llvm::Constant* part = value.getAggregateElement(i); ++i) {
      write_constant(*part, layout, address_of,
                     out + (record != nullptr ? layout.getStructLayout(record)->getElementOffset(i)
                                              : layout.getTypeAllocSize(part->getType()) * i));
    }
  }
}

}  // namespace

std::vector<uint8_t> initial_bytes(const llvm::GlobalVariable& variable, AddressOf address_of) {
  std::vector<uint8_t> bytes(variable.getDataLayout().getTypeAllocSize(variable.getValueType()));
  write_constant(*variable.getInitializer(), variable.getDataLayout(), address_of, bytes.data());
  return bytes;
}

}  // namespace perfcast::kernelpass
