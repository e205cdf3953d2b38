// Under PERFCAST_AS the app's devices answer as a chosen GPU, so that it picks the kernels that it
// would run there. No limit is raised above the real device's, and the compiler is not disguised.
#pragma once

#include <CL/cl.h>

#include <optional>
#include <string>

#include "trace/recording/recording.h"

namespace perfcast::interpose {

// Describes the real device, and names the machine that it emulates.
trace::Device describe_device(cl_device_id device);

// Removes the build options that only the emulated vendor's compiler knows. Returns nothing if the
// options can stay as they are.
std::optional<std::string> options_for_real_device(const char* options);

}  // namespace perfcast::interpose
