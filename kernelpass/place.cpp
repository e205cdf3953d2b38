#include "kernelpass/place.h"

#include <map>

#include "kernelpass/ir.h"
#include "trace/kernel/abi.h"
#include "trace/kernel/stream.h"

namespace perfcast::kernelpass {
namespace {

using llvm::IRBuilder;
using llvm::Value;
namespace abi = trace::abi;

class Placer {
 public:
  Placer(llvm::Function& function, const Analysis& analysis)
      : function_(function),
        analysis_(analysis),
        prologue_(prologue_end(function)),
        word_type_(prologue_.getInt64Ty()) {}

  void run() {
    for (const Access& access : analysis_.accesses) {
      if (access.pointer == nullptr || !access.runs) continue;
      if (access.components.empty()) {
        translate(*access.pointer, access.site);
      } else {
        load_components(access);
      }
    }
    for (llvm::Argument& argument : function_.args()) {
      if (!argument.getType()->isTargetExtTy() && !argument.use_empty()) {
        argument.replaceAllUsesWith(read_argument(argument));
      }
    }
    for (llvm::Instruction& instruction : llvm::instructions(function_)) {
      for (llvm::Use& operand : instruction.operands()) {
        if (llvm::isa<llvm::GlobalVariable, llvm::AllocaInst>(operand)) {
          operand = llvm::ConstantExpr::getIntToPtr(
              prologue_.getInt64(trace::pointer_to(analysis_.region_of.lookup(operand))),
              operand->getType());
        }
      }
    }
    for (llvm::AllocaInst* array : all_of_type<llvm::AllocaInst>(function_))
      array->eraseFromParent();
  }

 private:
  // A value of runtime.cl, fetched once in the prologue.
  Value* fetch(const std::string& name, uint32_t argument) {
    Value*& value = fetched_[{name, argument}];
    if (value == nullptr) {
      value = call_runtime(prologue_, name, word_type_, {prologue_.getInt32(argument)});
    }
    return value;
  }

  Value* read_argument(const llvm::Argument& argument) {
    const uint32_t slot = abi::slot(analysis_.kernel.regions.size(), argument.getArgNo());
    llvm::Type* type = argument.getType();
    if (type->isPointerTy()) return prologue_.CreateIntToPtr(fetch("word", slot), type);
    const uint32_t bytes = analysis_.kernel.parameters[argument.getArgNo()].size;
    Value* bits =
        prologue_.CreateTrunc(fetch("word", slot), prologue_.getIntNTy(8 * std::min(bytes, 8U)));
    if (bytes > 8) {
      bits = llvm::PoisonValue::get(llvm::FixedVectorType::get(word_type_, bytes / 8));
      for (uint32_t i = 0; i < bytes / 8; ++i) {
        bits = prologue_.CreateInsertElement(bits, fetch("word", slot + i), i);
      }
    }
    if (type->isIntegerTy()) return prologue_.CreateTrunc(bits, type);
    if (components(type) != 3) return prologue_.CreateBitCast(bits, type);
    return prologue_.CreateShuffleVector(
        prologue_.CreateBitCast(bits, llvm::FixedVectorType::get(type->getScalarType(), 4)),
        {0, 1, 2});
  }

  // Each has its own check of bounds.
  void load_components(const Access& access) {
    auto* whole = llvm::cast<llvm::LoadInst>(access.instruction);
    llvm::Type* type = whole->getType()->getScalarType();
    trace::Site site = access.site;
    site.size = type->getScalarSizeInBits() / 8;
    IRBuilder<> builder(whole);
    Value* vector = llvm::Constant::getNullValue(whole->getType());
    for (const uint64_t i : access.components) {
      llvm::LoadInst* load = builder.CreateAlignedLoad(
          type, builder.CreatePtrAdd(*access.pointer, builder.getInt64(i * site.size)),
          llvm::commonAlignment(whole->getAlign(), i * site.size));
      translate(load->getOperandUse(0), site);
      vector = builder.CreateInsertElement(vector, load, i);
    }
    replace(whole, vector);
  }

  void translate(llvm::Use& operand, const trace::Site& site) {
    IRBuilder<> builder(llvm::cast<llvm::Instruction>(operand.getUser()));
    Value* pointer = builder.CreatePtrToInt(operand, word_type_);
    Value* out_of_bounds =
        fetch("memory_at", site.op == trace::Op::load ? 0 : abi::out_of_bounds_bytes);
    Value* address = nullptr;
    if (site.region == trace::Site::any_region) {
      address = call_runtime(builder, "address_of", word_type_,
                             {pointer, builder.getInt32(site.size),
                              builder.getInt32(analysis_.kernel.regions.size()), out_of_bounds});
    } else {
      const trace::Region& region = analysis_.kernel.regions[site.region];
      const uint32_t words = abi::regions + site.region * abi::region_words;
      const bool given = region.argument >= 0;
      Value* offset =
          builder.CreateSub(pointer, given ? fetch("word", words + abi::region_pointer)
                                           : builder.getInt64(trace::pointer_to(site.region)));
      // Offsets below this are in bounds.
      Value*& limit = limits_[{site.region, site.size}];
      if (limit == nullptr) {
        limit = prologue_.CreateBinaryIntrinsic(
            llvm::Intrinsic::usub_sat,
            given ? fetch("word", words + abi::region_size) : builder.getInt64(region.size),
            builder.getInt64(site.size - 1));
      }
      address = builder.CreateSelect(builder.CreateICmpULT(offset, limit),
                                     builder.CreateAdd(fetch("start_of", site.region), offset),
                                     out_of_bounds);
    }
    operand = builder.CreateIntToPtr(address, operand->getType());
  }

  llvm::Function& function_;
  const Analysis& analysis_;
  IRBuilder<> prologue_;
  llvm::Type* word_type_;
  std::map<std::pair<std::string, uint32_t>, Value*> fetched_;
  std::map<std::pair<int, uint32_t>, Value*> limits_;
};

}  // namespace

void place_memory(llvm::Function& function, const Analysis& analysis) {
  Placer(function, analysis).run();
}

}  // namespace perfcast::kernelpass
