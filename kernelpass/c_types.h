// LLVM's types and values, spelled in OpenCL C.
//
// Integers are unsigned, in the next larger type, with the spare bits zero. Pointers are ulong,
// and half is ushort. So no printed expression has undefined behaviour or needs an address space.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <map>
#include <string>

namespace llvm {
class Type;
class Value;
}  // namespace llvm

namespace perfcast::kernelpass {

// Bits of a scalar's value, and of the C type that holds it.
unsigned value_bits(const llvm::Type* scalar);
unsigned container_bits(const llvm::Type* scalar);
// Whether C has exactly this type, so that an operation can be applied to all of it at once.
bool is_native(const llvm::Type* type);

class Spelling {
 public:
  std::string type(const llvm::Type* type);
  // Returns a typedef of the type that may be unaligned and may alias anything.
  std::string memory_type(const llvm::Type* type);
  // The typedefs that the names given out so far need.
  std::string typedefs() const;

  std::string value(const llvm::Value* value);
  // One component of a vector; a scalar stands for all of its components.
  std::string component(const llvm::Value* value, unsigned index);
  static std::string selector(const llvm::Type* type, unsigned index);

  // Forgets the names of values, which a later function may reuse.
  void next_function() { numbers_.clear(); }

 private:
  std::string scalar_constant(const llvm::Value* value);

  llvm::DenseMap<const llvm::Value*, unsigned> numbers_;
  std::map<std::string, std::string> typedefs_;
};

}  // namespace perfcast::kernelpass
