// Which objects each pointer of a whole program may point into, after Andersen. An object is a
// global, an alloca, or what one call allocates. Order, callers and fields are not told apart.
#pragma once

#include <llvm/ADT/SparseBitVector.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

#include <deque>
#include <set>

namespace perfcast::mpi {

using Objects = llvm::SparseBitVector<>;
// Stands for all of them.
inline constexpr unsigned any_object = 0;

using Functions = std::set<const llvm::Function*>;

class PointsTo {
 public:
  // `entries` may be called from anywhere.
  PointsTo(const llvm::Module& module, const Functions& entries);

  const Objects& of(const llvm::Value* value) { return set_of(value); }
  // With all that they point to, at any depth.
  Objects reachable(Objects objects);

 private:
  Objects& set_of(const llvm::Value* value);
  Objects object_for(const llvm::Value* origin);
  Objects load(const Objects& places);
  void store(const Objects& places, const Objects& values);
  void flow(const llvm::Value* to, const Objects& values);
  void visit(const llvm::Instruction& instruction);
  void visit(const llvm::CallBase& call);

  std::deque<Objects> storage_;
  llvm::DenseMap<const llvm::Value*, Objects*> sets_;
  llvm::DenseMap<const llvm::Value*, unsigned> numbers_;
  std::deque<Objects> contents_{1};
  llvm::DenseMap<const llvm::Function*, Objects> returned_;
  bool changed_ = true;
};

}  // namespace perfcast::mpi
