// Where each pointer of a whole program may point, after Andersen. An object is a global, an
// alloca, or what one call allocates. Order and callers are not told apart, nor the pointers that
// one object holds.
#pragma once

#include <llvm/ADT/SparseBitVector.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include <deque>
#include <set>

#include "mpi/prune/externals.h"
#include "mpi/prune/payloads.h"

namespace perfcast::mpi {

using Objects = llvm::SparseBitVector<>;
// Stands for all of them.
inline constexpr unsigned any_object = 0;

using Functions = std::set<const llvm::Function*>;

// Into one of the objects, at the offset plus any multiple of the stride.
struct Pointer {
  Objects objects;
  int64_t offset = 0;
  uint64_t stride = 0;

  // True if that changed it.
  bool merge(const Pointer& other);
};
inline Pointer anywhere_in(const Objects& objects) { return {objects, 0, 1}; }

// So many bytes from a pointer on.
struct Memory {
  static constexpr uint64_t to_the_end = uint64_t{1} << 60;
  Pointer start;
  uint64_t bytes = to_the_end;
};

struct MessageBuffer {
  Memory memory;
  unsigned content = instrument::any_content;
};

class PointsTo {
 public:
  // `entries` may be called from anywhere.
  PointsTo(const llvm::Module& module, const Functions& entries);

  // Those that can run, callers mostly before their callees.
  const std::vector<const llvm::Function*>& functions() const { return functions_; }
  // effect_of(), remembered.
  Effect effect(const llvm::CallBase& call);
  const Pointer& of(const llvm::Value* value) { return pointer_of(value); }
  Pointer load(const Objects& places);
  // With all that they point to, at any depth.
  Objects reachable(Objects objects);
  // What a call of a function without IR is given.
  Objects given(const llvm::CallBase& call);
  // With a derived datatype, that is also every address that a datatype may hold.
  MessageBuffer buffer(const llvm::CallBase& call, const BufferArguments& arguments);

 private:
  void find_functions(const Functions& entries);
  Pointer& pointer_of(const llvm::Value* value);
  Pointer object_for(const llvm::Value* origin);
  Pointer element_of(const llvm::GEPOperator& element);
  void store(const Objects& places, const Pointer& value);
  void flow(const llvm::Value* to, const Pointer& value);
  void visit(const llvm::Instruction& instruction);
  void visit(const llvm::CallBase& call);
  void visit_intrinsic(const llvm::CallBase& call);
  void visit_mpi(const llvm::CallBase& call);
  bool widen_made_up_pointers();

  // Objects that stand for no memory. One holds the pointers that travel in messages and files,
  // and the other the addresses that datatypes are made of.
  static constexpr unsigned travelling = 1;
  static constexpr unsigned addressed = 2;

  const llvm::DataLayout& layout_;
  std::vector<const llvm::Function*> functions_;
  std::deque<Pointer> storage_;
  llvm::DenseMap<const llvm::Value*, Pointer*> pointers_;
  llvm::DenseMap<const llvm::Value*, unsigned> numbers_;
  std::vector<const llvm::Value*> origins_{3};
  std::deque<Pointer> contents_{3};
  llvm::DenseMap<const llvm::Function*, Pointer> returned_;
  llvm::DenseMap<const llvm::CallBase*, Effect> effects_;
  bool changed_ = true;
};

}  // namespace perfcast::mpi
