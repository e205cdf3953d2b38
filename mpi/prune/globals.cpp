#include "mpi/prune/globals.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>

namespace perfcast::mpi {

using namespace llvm;

namespace {

using Globals = SetVector<GlobalVariable*>;

bool mentions(const Constant* constant, const Globals& globals) {
  if (const auto* global = dyn_cast<GlobalVariable>(constant))
    return globals.contains(const_cast<GlobalVariable*>(global));
  return isa<ConstantExpr, ConstantAggregate>(constant) &&
         any_of(constant->operands(),
                [&](const Value* part) { return mentions(cast<Constant>(part), globals); });
}

// The mutable globals, and the constants that point to them. mpif.h's markers stay shared, because
// the bindings recognise them by address.
Globals private_globals(Module& module, const std::set<std::string>& shared) {
  Globals globals;
  for (size_t before = SIZE_MAX; std::exchange(before, globals.size()) != globals.size();) {
    for (GlobalVariable& global : module.globals()) {
      if (global.hasInitializer() && !global.getName().starts_with("mpi_fortran_") &&
          !shared.contains(global.getName().str()) &&
          (!global.isConstant() || mentions(global.getInitializer(), globals)))
        globals.insert(&global);
    }
  }
  return globals;
}

void find_relocations(const Constant* constant, uint64_t offset, const Globals& globals,
                      const DataLayout& layout, std::vector<uint64_t>& offsets) {
  if (!mentions(constant, globals)) return;
  if (!isa<ConstantAggregate>(constant)) return offsets.push_back(offset);
  auto* record = dyn_cast<StructType>(constant->getType());
  for (unsigned i = 0; i < constant->getNumOperands(); ++i) {
    const Constant* part = constant->getAggregateElement(i);
    const uint64_t within = record != nullptr ? layout.getStructLayout(record)->getElementOffset(i)
                                              : i * layout.getTypeAllocSize(part->getType());
    find_relocations(part, offset + within, globals, layout, offsets);
  }
}

// A fiber never changes its rank, so a function reads the block's address once.
void redirect(Function& function, const DenseMap<Value*, uint64_t>& offsets) {
  IRBuilder<> builder(&function.getEntryBlock().front());
  Value* base = nullptr;
  DenseMap<Value*, Value*> addresses;
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    for (Use& use : instruction.operands()) {
      const auto offset = offsets.find(use.get());
      if (offset == offsets.end()) continue;
      if (base == nullptr)
        base = builder.CreateLoad(builder.getPtrTy(), function.getParent()->getOrInsertGlobal(
                                                          "perfcast_globals", builder.getPtrTy()));
      Value*& address = addresses[use.get()];
      if (address == nullptr)
        address = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), base, offset->second);
      use.set(address);
    }
  }
}

}  // namespace

void export_constant(Module& module, const char* name, Constant* value) {
  auto* variable = cast<GlobalVariable>(module.getOrInsertGlobal(name, value->getType()));
  variable->setInitializer(value);
  variable->setConstant(true);
}

void export_constant(Module& module, const char* name, uint64_t value) {
  export_constant(module, name, ConstantInt::get(Type::getInt64Ty(module.getContext()), value));
}

void make_globals_private(Module& module, const std::set<std::string>& shared) {
  LLVMContext& context = module.getContext();
  const DataLayout& layout = module.getDataLayout();
  const Globals globals = private_globals(module, shared);
  DenseMap<Value*, uint64_t> offsets;
  std::vector<Constant*> image;
  std::vector<uint64_t> relocations;
  uint64_t image_bytes = 0;
  uint64_t bytes = 0;
  Align widest(16);
  // Zeros come last, and take no memory until they are touched.
  for (const bool zeros : {false, true}) {
    for (GlobalVariable* global : globals) {
      Constant* value = global->getInitializer();
      if ((value->isNullValue() || isa<UndefValue>(value)) != zeros) continue;
      widest = std::max(widest, layout.getPreferredAlign(global));
      const uint64_t offset = offsets[global] = alignTo(bytes, layout.getPreferredAlign(global));
      if (!zeros)
        image.insert(
            image.end(),
            {Constant::getNullValue(ArrayType::get(Type::getInt8Ty(context), offset - bytes)),
             value});
      find_relocations(value, offset, globals, layout, relocations);
      bytes = offset + layout.getTypeAllocSize(value->getType());
      if (!zeros) image_bytes = bytes;
    }
  }
  relocations.push_back(UINT64_MAX);
  export_constant(module, "perfcast_image", ConstantStruct::getAnon(context, image, true));
  export_constant(module, "perfcast_image_bytes", image_bytes);
  export_constant(module, "perfcast_global_bytes", alignTo(bytes, widest));
  export_constant(module, "perfcast_relocations", ConstantDataArray::get(context, relocations));

  for (GlobalVariable* global : globals) {
    for (User* user : make_early_inc_range(global->users())) {
      auto* local = dyn_cast<IntrinsicInst>(user);
      if (local == nullptr || local->getIntrinsicID() != Intrinsic::threadlocal_address) continue;
      local->replaceAllUsesWith(global);
      local->eraseFromParent();
    }
  }
  convertUsersOfConstantsToInstructions(SmallVector<Constant*>(globals.begin(), globals.end()));
  for (Function& function : module) {
    if (!function.isDeclaration()) redirect(function, offsets);
  }
  for (GlobalVariable* global : globals) {
    global->replaceAllUsesWith(ConstantExpr::getGetElementPtr(
        Type::getInt8Ty(context), module.getNamedGlobal("perfcast_image"),
        ConstantInt::get(Type::getInt64Ty(context), offsets[global])));
  }
  for (GlobalVariable* global : globals) global->eraseFromParent();
}

}  // namespace perfcast::mpi
