// Writes serialised kernels as OpenCL C with labels and gotos. Source is the one form that every
// driver takes: PoCL 3.1 reads only old SPIR, and PoCL 7 only SPIR-V.
#pragma once

#include <string>

#include "kernelpass/c_types.h"

namespace llvm {
class Function;
}

namespace perfcast::kernelpass {

class Printer {
 public:
  // Throws base::Error, and adds nothing, if the function cannot be written.
  void add_kernel(const llvm::Function& function, const std::string& entry);
  // runtime.cl and the kernels added.
  std::string source() const;
  bool has_prototypes() const;

 private:
  Spelling spelling_;
  std::string kernels_;
};

}  // namespace perfcast::kernelpass
