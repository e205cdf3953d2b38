// Under PERFCAST_AS the app's devices answer as a chosen GPU, so that it picks the kernels that it
// would run there. No limit is raised above the real device's, and the compiler is not disguised.
#pragma once

#include <CL/cl.h>

#include <optional>
#include <string>

#include "trace/recording/recording.h"

namespace perfcast::interpose {

// The real device, and what it posed as.
trace::Device describe_device(cl_device_id device);

// Build options without those that only the pretended vendor's compiler knows. Empty if they can
// stay as they are.
std::optional<std::string> options_for_real_device(const char* options);

}  // namespace perfcast::interpose
