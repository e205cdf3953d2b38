// Makes the launch that `perfcast predict` asks for, in place of a recorded one.
#pragma once

#include "gpu/gpu.h"
#include "gpu/worker/protocol.h"

namespace perfcast::gpu {

// Compiles the request's kernel into the assignment, and fills in the task. Returns what
// Result::steering_zeros holds. Throws base::Error.
std::vector<std::string> prepare_call(const Request& request, Assignment& assignment, Task& task);

}  // namespace perfcast::gpu
