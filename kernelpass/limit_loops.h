// Lets a sample end long loops early. It changes the outermost loops whose results decide no later
// address or branch, so the accesses after them stay as they were.
//
//   for (k = 0; k < n; ++k)   ->   for (k = 0, done = 0; k < n && done < limit; ++k, ++done)
#pragma once

#include "kernelpass/analysis.h"

namespace perfcast::kernelpass {

void limit_loops(llvm::Function& function, const Analysis& analysis);

}  // namespace perfcast::kernelpass
