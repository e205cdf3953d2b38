// Matches what the user typed to a kernel's parameters.
#pragma once

#include "gpu/gpu.h"
#include "gpu/worker/protocol.h"
#include "kernelpass/compile.h"

namespace perfcast::gpu {

// Fills in the task's `recorded` and `fills`, for its kernel. Returns the buffers that decide
// addresses or branches, and were left as zeros. Throws base::UsageError with the kernel's
// signature.
std::vector<std::string> bind_arguments(const KernelCall& call, const kernelpass::SourceUnit& unit,
                                        const trace::Device& device, Task& task);

}  // namespace perfcast::gpu
