#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Support/Path.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "base/error.h"
#include "kernelpass/analysis.h"
#include "kernelpass/builtins.h"
#include "kernelpass/ir.h"
#include "trace/kernel/stream.h"

namespace perfcast::kernelpass {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using trace::Op;
using trace::ScalarType;
using trace::Site;

// In long code without loops, a work-item checks its quota after about this many records.
constexpr uint32_t records_between_pauses = 128;

ScalarType scalar_type_of(const llvm::Type* type) {
  type = type->getScalarType();
  if (type->isHalfTy()) return ScalarType::float16;
  if (type->isFloatTy()) return ScalarType::float32;
  return type->isDoubleTy() ? ScalarType::float64 : ScalarType::integer;
}

// The optimiser gives line 0 to an instruction that it merged from several lines.
const llvm::DILocation* location_of(const Instruction& instruction) {
  const auto usable = [](const Instruction& candidate) -> const llvm::DILocation* {
    const llvm::DILocation* location = candidate.getDebugLoc();
    return location != nullptr && location->getLine() != 0 ? location : nullptr;
  };
  if (const auto* own = usable(instruction)) return own;
  // Its address, or the value that it stores, was computed on one of those lines.
  llvm::SmallVector<const llvm::Value*> inputs(llvm::reverse(instruction.operand_values()));
  for (size_t i = 0; i < inputs.size() && i < 16; ++i) {
    const auto* input = llvm::dyn_cast<Instruction>(inputs[i]);
    if (input == nullptr) continue;
    if (const auto* location = usable(*input)) return location;
    llvm::append_range(inputs, input->operand_values());
  }
  for (const Instruction* next = &instruction; next != nullptr; next = next->getNextNode()) {
    if (const auto* location = usable(*next)) return location;
  }
  return nullptr;
}

// Reverse post-order that keeps the arms of a branch in the order of the source.
std::vector<BasicBlock*> forward_order(llvm::Function& function) {
  llvm::DenseMap<BasicBlock*, size_t> position;
  for (BasicBlock& block : function) position.try_emplace(&block, position.size());
  std::vector<BasicBlock*> order;
  llvm::SmallPtrSet<BasicBlock*, 32> seen{&function.getEntryBlock()};
  std::vector<BasicBlock*> path{&function.getEntryBlock()};
  while (!path.empty()) {
    BasicBlock* last = nullptr;
    for (BasicBlock* next : llvm::successors(path.back())) {
      if (!seen.contains(next) && (last == nullptr || position[next] > position[last])) last = next;
    }
    if (last != nullptr) {
      seen.insert(last);
      path.push_back(last);
    } else {
      order.push_back(path.back());
      path.pop_back();
    }
  }
  std::ranges::reverse(order);
  return order;
}

class SiteFinder {
 public:
  SiteFinder(llvm::Function& function, Analysis& analysis)
      : analysis_(analysis),
        kernel_(analysis.kernel),
        layout_(function.getDataLayout()),
        dominators_(function),
        loops_(dominators_),
        order_(forward_order(function)) {}

  void run() {
    visit(nullptr);
    for (Access& access : analysis_.accesses) {
      if (access.site_number < 0) continue;
      const bool any = access.site.is_access() && access.site.region == Site::any_region;
      access.site.first_ref = kernel_.refs.size();
      for (uint32_t r = 0; r < (any ? kernel_.regions.size() : 1); ++r) {
        kernel_.refs.push_back({.site = static_cast<uint32_t>(access.site_number),
                                .region = any ? r : access.site.region});
      }
      kernel_.sites.push_back(access.site);
    }
    place_pauses();
  }

 private:
  // Numbers the sites of a loop, or of the whole function, with inner loops kept together.
  void visit(const llvm::Loop* loop) {
    const int sites_before = site_count_;
    for (BasicBlock* block : order_) {
      const llvm::Loop* inner = loops_.getLoopFor(block);
      if (inner == loop) {
        for (Instruction& instruction : *block) examine(instruction);
      } else if (loops_.isLoopHeader(block) && inner->getParentLoop() == loop) {
        visit(inner);
      }
    }
    if (loop == nullptr || site_count_ == sites_before) return;
    traced_headers_.insert(loop->getHeader());
    BasicBlock* latch = loop->getLoopLatch();
    if (loops_.getLoopFor(last_site_) == loop && dominators_.dominates(last_site_, latch)) return;
    // The latch may also end an inner loop, so the marker gets a block of its own.
    llvm::SmallVector<BasicBlock*> from{latch};
    BasicBlock* edge =
        llvm::SplitBlockPredecessors(loop->getHeader(), from, ".next", &dominators_, &loops_);
    llvm::IRBuilder<> builder(edge->getTerminator());
    add({.instruction = call_runtime(builder, "next_iteration", builder.getVoidTy()),
         .site = {.op = Op::next_iteration, .region = 0}});
  }

  void examine(Instruction& instruction) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      add_typed(load->getOperandUse(0), Op::load, load->getType());
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      add_typed(store->getOperandUse(1), Op::store, store->getValueOperand()->getType());
    } else if (calls_runtime(instruction, "barrier")) {
      add({.instruction = call, .site = {.op = Op::barrier, .region = 0}});
    } else if (const auto builtin = call != nullptr ? builtin_of(*call) : std::nullopt) {
      for (const PointerUse& use : pointer_uses(*builtin)) {
        add_pointer(call->getArgOperandUse(use.operand), use.op, use.bytes, use.type);
      }
      if (builtin->name.starts_with("read_image")) add_image(*call, Op::load);
      if (builtin->name.starts_with("write_image")) add_image(*call, Op::store);
    }
    if (!llvm::isa<llvm::PHINode, llvm::CastInst>(instruction)) ++instructions_;
  }

  void add_typed(llvm::Use& pointer, Op op, llvm::Type* type) {
    add_pointer(pointer, op, layout_.getTypeStoreSize(type), scalar_type_of(type));
  }

  void add_pointer(llvm::Use& pointer, Op op, uint32_t bytes, ScalarType type) {
    Access access{.instruction = llvm::cast<Instruction>(pointer.getUser()),
                  .pointer = &pointer,
                  .site = {.op = op, .size = bytes},
                  .type = type};
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
    if (objects.size() == 1 && analysis_.region_of.contains(objects[0])) {
      access.site.region = static_cast<int>(analysis_.region_of[objects[0]]);
    }
    if (makes_no_record(access)) {
      analysis_.accesses.push_back(access);
    } else {
      add(access);
    }
  }

  // Accesses to our own scratch memory, and to fixed elements of private variables, make no record.
  bool makes_no_record(const Access& access) const {
    if (access.site.region == Site::any_region) return false;
    const trace::Region& region = kernel_.regions[access.site.region];
    if (region.is_scratch()) return true;
    llvm::APInt offset(64, 0);
    const llvm::Value* base =
        (*access.pointer)->stripAndAccumulateConstantOffsets(layout_, offset, true);
    return region.space == trace::Space::private_memory && analysis_.region_of.contains(base) &&
           offset.ult(region.size) && offset.getZExtValue() + access.site.size <= region.size;
  }

  void add_image(llvm::CallInst& call, Op op) {
    const uint32_t region = analysis_.region_of.lookup(call.getArgOperand(0));
    base::require(region != 0, "it chooses between images at run time");
    add({.instruction = &call,
         .site = {.op = op, .region = static_cast<int>(region)},
         .type = ScalarType::integer});
  }

  void add(Access access) {
    base::require(static_cast<uint32_t>(site_count_) < trace::max_sites,
                  "it has more than {} memory instructions", trace::max_sites);
    last_site_ = access.instruction->getParent();
    if (const llvm::DILocation* location = location_of(*access.instruction)) {
      access.site.file = llvm::sys::path::remove_leading_dotslash(location->getFilename());
      access.site.line = location->getLine();
    }
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(access.instruction);
    access.site.stores_uniform =
        store != nullptr && !llvm::isa<Instruction>(store->getValueOperand());
    access.site.loop_depth = loops_.getLoopDepth(last_site_);
    access.site.instructions = std::exchange(instructions_, 0);
    access.site_number = site_count_++;
    analysis_.accesses.push_back(std::move(access));
  }

  // Puts a pause at the head of each loop that makes records, and wherever a path could have made
  // many since the last pause or barrier.
  void place_pauses() {
    llvm::DenseMap<const BasicBlock*, std::vector<const Access*>> sites_in;
    for (const Access& access : analysis_.accesses) {
      if (access.site_number >= 0) sites_in[access.instruction->getParent()].push_back(&access);
    }
    llvm::DenseMap<const BasicBlock*, uint32_t> records_at_end;
    for (BasicBlock* block : forward_order(*order_[0]->getParent())) {
      uint32_t records = 0;
      if (traced_headers_.contains(block)) {
        analysis_.pauses.push_back(block->getFirstNonPHI());
      } else {
        for (const BasicBlock* from : llvm::predecessors(block)) {
          records = std::max(records, records_at_end.lookup(from));
        }
      }
      const Instruction* previous = nullptr;
      for (const Access* access : sites_in.lookup(block)) {
        if (records >= records_between_pauses && access->instruction != previous) {
          analysis_.pauses.push_back(access->instruction);
          records = 0;
        }
        kernel_.max_extra_records = std::max(kernel_.max_extra_records, ++records);
        if (access->site.op == Op::barrier) records = 0;
        previous = access->instruction;
      }
      records_at_end[block] = records;
    }
  }

  Analysis& analysis_;
  trace::Kernel& kernel_;
  const llvm::DataLayout& layout_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::vector<BasicBlock*> order_;
  llvm::SmallPtrSet<const BasicBlock*, 8> traced_headers_;
  BasicBlock* last_site_ = nullptr;
  int site_count_ = 0;
  uint32_t instructions_ = 0;
};

}  // namespace

void find_sites(llvm::Function& function, Analysis& analysis) {
  if (const llvm::DISubprogram* definition = function.getSubprogram()) {
    analysis.kernel.file = llvm::sys::path::remove_leading_dotslash(definition->getFilename());
    analysis.kernel.line = definition->getLine();
  }
  SiteFinder(function, analysis).run();
}

}  // namespace perfcast::kernelpass
