// Gives a module the code of the OpenCL builtins that it calls. The uncommon ones come from the
// bitcode that PoCL installs, of which only the functions that are needed are read.
#pragma once

#include <llvm/IR/Module.h>

namespace perfcast::replay {

// Throws base::Error if PoCL's library is needed and missing, or lacks one of them.
void link_builtins(llvm::Module& module);

}  // namespace perfcast::replay
