// The passes that observe a kernel.
#pragma once

#include "kernelpass/analysis.h"

namespace perfcast::kernelpass {

// Appends a record at every site, and checks the quota at every pause:
//   x = a[i]   ->   record(site, a + i); x = a[i]
void record_accesses(Analysis& analysis);

// Only counts, per reference:
//   x = a[i]   ->   ++counts[reference]; x = a[i]
void count_accesses(Analysis& analysis);

// Adds each block's floating-point instructions to a total. A multiplication that feeds only an
// addition is free, as if fused, so that no GPU can need fewer.
void count_arithmetic(llvm::Function& function);

}  // namespace perfcast::kernelpass
