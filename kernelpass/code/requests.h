// Chooses the loads and stores that a GPU would issue. Only the records change: the kernel still
// runs each access as it was written, with its own check of bounds. But a piece of a vector that
// nothing uses is not loaded, so it may lie outside the buffer.
//
//   tile[4 * i] ... tile[4 * i + 3]   ->   one request of 16 bytes, if it is known to be aligned
//   float8 x = p[i]                   ->   two of 16 bytes
//   vload4(i, floats)                 ->   four of 4 bytes on NVIDIA, and one on AMD
#pragma once

#include "kernelpass/code/addresses.h"

namespace perfcast::kernelpass {

// Without `merge`, it only splits.
void choose_requests(Analysis& analysis, Addresses& addresses,
                     trace::InstructionSet instruction_set, bool merge);

}  // namespace perfcast::kernelpass
