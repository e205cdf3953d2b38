// Andersen's points-to analysis of a whole program. An object is a global, an alloca, or what one
// call site allocates. The analysis is flow- and context-insensitive, and does not tell apart the
// pointers that are stored in one object.
#pragma once

#include <llvm/ADT/SparseBitVector.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include <deque>
#include <set>

#include "mpi/prune/externals.h"
#include "mpi/prune/payloads.h"

namespace perfcast::mpi {

using Objects = llvm::SparseBitVector<>;
// Stands for every object at once.
inline constexpr unsigned any_object = 0;
inline Objects only(unsigned object) {
  Objects one;
  one.set(object);
  return one;
}

using Functions = std::set<const llvm::Function*>;

// Points into one of the objects, at the offset plus any multiple of the stride.
struct Pointer {
  Objects objects;
  int64_t offset = 0;
  uint64_t stride = 0;

  // Returns true if this pointer changed.
  bool merge(const Pointer& other);
};
inline Pointer anywhere_in(const Objects& objects) { return {objects, 0, 1}; }

// A range of bytes that starts at a pointer.
struct Memory {
  static constexpr uint64_t to_the_end = uint64_t{1} << 60;
  Pointer start;
  uint64_t bytes = to_the_end;
};

struct MessageBuffer {
  Memory memory;
  unsigned content = any_content;
};

class PointsTo {
 public:
  // `entries` may be called from anywhere.
  PointsTo(const llvm::Module& module, const Functions& entries);

  // The reachable functions, callers mostly before their callees.
  const std::vector<const llvm::Function*>& functions() const { return functions_; }
  // Caches effect_of().
  Effect effect(const llvm::CallBase& call);
  const Pointer& of(const llvm::Value* value) { return pointer_of(value); }
  Pointer load(const Objects& places);
  // The objects, and all that they point to at any depth.
  Objects reachable(Objects objects);
  // The objects that are passed to a function without IR.
  Objects argument_objects(const llvm::CallBase& call);
  // With a derived datatype, the buffer includes every address that any datatype may hold.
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
  bool widen_unknown_pointers();

  // Two pseudo-objects. One holds the pointers that are written to messages and files, and the
  // other holds the addresses that datatypes are made of.
  static constexpr unsigned transmitted = 1;
  static constexpr unsigned datatype_addresses = 2;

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
