// Makes a work-item resumable, so that one loop can run a whole work-group and the driver never
// sees a barrier. (PoCL miscompiles some barriers in nested control flow.)
//
//   x = f();                  if (resume == 1) { x = frame.x; goto after; }
//   barrier();        ->      x = f();
//   g(x);                     frame.x = x; suspend(1); return;
//                           after:
//                             g(x);
//
// A pause does the same, but only when the work-item has used up its quota of records.
#pragma once

#include "trace/kernel/kernel.h"

namespace llvm {
class Function;
}

namespace perfcast::kernelpass {

// Grows `kernel.frame_bytes` by what has to be saved.
void serialise(llvm::Function& function, trace::Kernel& kernel);

}  // namespace perfcast::kernelpass
