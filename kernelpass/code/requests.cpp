#include "kernelpass/code/requests.h"

#include <bit>
#include <span>

#include "kernelpass/ir.h"

namespace perfcast::kernelpass {
namespace {

using trace::Op;

constexpr uint32_t widest = 16;

bool is_plain(const Access& access) {
  return access.recorded && llvm::isa<llvm::LoadInst, llvm::StoreInst>(access.instruction) &&
         (*access.pointer)->getType()->getPointerAddressSpace() != constant_address_space;
}

// Whether the kernel uses any of these bytes of what the instruction loads or stores.
bool uses_bytes(const llvm::Instruction& instruction, uint32_t first, uint32_t count) {
  if (!instruction.getType()->isVectorTy() || instruction.isVolatile()) return true;
  const uint32_t bytes = instruction.getType()->getScalarSizeInBits() / 8;
  const auto inside = [&](uint64_t component) {
    return component * bytes < first + count && (component + 1) * bytes > first;
  };
  return llvm::any_of(instruction.users(), [&](const llvm::User* user) {
    if (const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(user);
        shuffle != nullptr && shuffle->getOperand(1) != &instruction)
      return llvm::any_of(shuffle->getShuffleMask(), [&](int i) { return i >= 0 && inside(i); });
    const auto* index = llvm::isa<llvm::ExtractElementInst>(user)
                            ? llvm::dyn_cast<llvm::ConstantInt>(user->getOperand(1))
                            : nullptr;
    return index == nullptr || inside(index->getZExtValue());
  });
}

llvm::SmallVector<uint32_t, 0> used_components(const llvm::Instruction& load) {
  const uint32_t bytes = load.getType()->getScalarSizeInBits() / 8;
  llvm::SmallVector<uint32_t, 0> used;
  for (uint32_t i = 0; i < components(load.getType()); ++i) {
    if (uses_bytes(load, i * bytes, bytes)) used.push_back(i);
  }
  return used;
}

class Chooser {
 public:
  Chooser(Analysis& analysis, Addresses& addresses, trace::InstructionSet instruction_set)
      : accesses_(analysis.accesses), addresses_(addresses), instruction_set_(instruction_set) {}

  void split() {
    for (Access& access : accesses_) {
      if (!is_plain(access)) continue;
      uint32_t piece = std::min<uint64_t>(addresses_.alignment(access), widest);
      // AMD's global accesses need only the alignment of a word.
      if (instruction_set_ == trace::InstructionSet::amdgcn && piece >= 4 &&
          (*access.pointer)->getType()->getPointerAddressSpace() == global_address_space)
        piece = widest;
      if (access.site.size <= piece) continue;
      Access record = access;
      record.runs = false;
      for (uint32_t first = 0; first < access.site.size; first += piece) {
        if (!uses_bytes(*access.instruction, first, piece)) {
          if (access.components.empty()) access.components = used_components(*access.instruction);
          continue;
        }
        record.offset = first;
        record.site.size = std::min(piece, access.site.size - first);
        added_.push_back(record);
        record.site.source_accesses = 0;
        access.recorded = false;
      }
    }
  }

  // A run of accesses ends with its block, and where another access could touch the same bytes.
  void merge() {
    const llvm::BasicBlock* block = nullptr;
    for (Access& access : accesses_) {
      const bool stops_all = std::exchange(block, access.instruction->getParent()) != block ||
                             access.site.op == Op::barrier || access.site.op == Op::atomic;
      std::erase_if(runs_, [&](auto& entry) {
        const std::vector<Access*>& run = entry.second;
        const bool ends =
            stops_all || ((access.site.op == Op::store || run[0]->site.op == Op::store) &&
                          llvm::any_of(run, [&](const Access* earlier) {
                            return addresses_.may_alias(*earlier, access);
                          }));
        if (ends) merge_run(run);
        return ends;
      });
      if (can_merge(access))
        runs_[{access.site.op, addresses_.of(access).terms}].push_back(&access);
    }
    for (auto& [key, run] : runs_) merge_run(run);
  }

  void finish() { std::ranges::move(added_, std::back_inserter(accesses_)); }

 private:
  // NVIDIA's compilers leave most stores to local memory apart.
  bool can_merge(const Access& access) const {
    return is_plain(access) && !access.instruction->isVolatile() && access.site.size < widest &&
           (instruction_set_ == trace::InstructionSet::amdgcn || access.site.op == Op::load ||
            (*access.pointer)->getType()->getPointerAddressSpace() != local_address_space);
  }

  int64_t offset_of(const Access* access) {
    return static_cast<int64_t>(addresses_.of(*access).offset);
  }

  // The accesses differ only by constants.
  void merge_run(std::vector<Access*> run) {
    std::ranges::sort(run, {},
                      [&](Access* access) { return std::pair(offset_of(access), access); });
    for (auto first = run.begin(); first != run.end();) {
      auto end = first + 1;
      uint32_t bytes = (*first)->site.size;
      uint32_t covered = bytes;
      const uint64_t alignment = end != run.end() ? addresses_.alignment(**first) : 0;
      for (auto next = end; next != run.end() && offset_of(*next) == offset_of(*first) + covered;
           ++next) {
        covered += (*next)->site.size;
        if (covered > alignment) break;
        if (std::has_single_bit(covered)) std::tie(end, bytes) = std::pair(next + 1, covered);
      }
      if (end - first > 1) join({first, end}, bytes);
      first = end;
    }
  }

  // Loads are issued where the first of them was, and stores where the last was.
  void join(std::span<Access* const> parts, uint32_t bytes) {
    Access record =
        *(parts[0]->site.op == Op::load ? std::ranges::min(parts) : std::ranges::max(parts));
    record.offset = offset_of(parts[0]) - offset_of(&record);
    record.runs = false;
    record.site.size = bytes;
    record.site.source_accesses = 0;
    for (Access* part : parts) {
      record.site.source_accesses += part->site.source_accesses;
      record.site.stores_uniform &= part->site.stores_uniform;
      record.merged.push_back(part->instruction);
      part->recorded = false;
    }
    added_.push_back(std::move(record));
  }

  std::vector<Access>& accesses_;
  Addresses& addresses_;
  trace::InstructionSet instruction_set_;
  std::map<std::pair<Op, Address::Terms>, std::vector<Access*>> runs_;
  std::vector<Access> added_;
};

}  // namespace

void choose_requests(Analysis& analysis, Addresses& addresses,
                     trace::InstructionSet instruction_set, bool merge) {
  Chooser chooser(analysis, addresses, instruction_set);
  chooser.split();
  if (merge) chooser.merge();
  chooser.finish();
}

}  // namespace perfcast::kernelpass
