// Moves all of a kernel's memory into replay's one buffer, and makes every access safe.
//
// Arguments come from the control words, and pointers become numbers (trace::pointer_to). An
// access turns its pointer into a real address at the last moment:
//   x = *p   ->   offset = p - region.pointer
//                 x = *(offset + 4 <= region.size ? region.start + offset : out_of_bounds)
#pragma once

#include "kernelpass/analysis.h"

namespace perfcast::kernelpass {

void place_memory(llvm::Function& function, const Analysis& analysis);

}  // namespace perfcast::kernelpass
