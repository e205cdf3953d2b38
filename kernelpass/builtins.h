// OpenCL C's builtins, as their mangled names describe them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trace/kernel/kernel.h"

namespace llvm {
class CallInst;
class Type;
}  // namespace llvm

namespace perfcast::kernelpass {

// A parameter's type as OpenCL C spells it, which LLVM's types do not tell.
struct SourceType {
  std::string scalar;  // "uint", "float", "ocl_image2d_ro", "memory_order"
  unsigned components = 1;
  bool pointer = false;  // then the other fields describe what it points to
  bool atomic = false;

  bool operator==(const SourceType&) const = default;
  // Reads "float4*" or "uint", as in a kernel's metadata.
  static SourceType parse(std::string_view spelling);
  std::string spelling() const;           // without the pointer
  trace::ScalarType scalar_type() const;  // none unless it is a number
  unsigned scalar_bytes() const;
  unsigned bytes() const { return scalar_bytes() * (components == 3 ? 4 : components); }
};

struct Builtin {
  std::string name;
  std::vector<SourceType> parameters;
};

// Empty unless the call is to a declared function with a mangled name.
std::optional<Builtin> builtin_of(const llvm::CallInst& call);

Builtin builtin_named(std::string_view mangled);

// Builtins of half are computed in float, and rounded to nearest. Those for which that is not the
// same are refused, with a base::Error.
std::string name_without_half(const Builtin& builtin, const llvm::Type* result);

// vload4 gives 4, vstore_half2_rte 2, vload_half 1.
unsigned width_in_name(std::string_view name);

// Memory that a builtin touches through a pointer.
struct PointerUse {
  unsigned operand;
  trace::Op op;
  unsigned bytes;
  trace::ScalarType type;
};
// Throws base::Error if the builtin takes a pointer and is unknown.
std::vector<PointerUse> pointer_uses(const Builtin& builtin);

// Throws base::Error, naming the extension, if replay cannot run the builtin.
void require_replayable(const Builtin& builtin);

}  // namespace perfcast::kernelpass
