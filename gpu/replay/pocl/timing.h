// Times a launch as the app ran it, without instrumentation, on the replay device.
#pragma once

#include "gpu/replay/memory.h"
#include "gpu/replay/pocl/device.h"

namespace perfcast::replay {

// Compiles each text with its options, and links them, on the device's first queue.
ProgramHandle build_original(const Device& device,
                             std::span<const std::pair<std::string, std::string>> sources);

// Returns the median time in seconds of five runs on the recorded inputs, after one warm-up run.
// Returns nothing if the inputs hold pointers, which were valid only in the app.
std::optional<double> time_launch(const Device& device, cl_program program, const Inputs& source,
                                  const trace::Launch& launch, const trace::Kernel& kernel);

}  // namespace perfcast::replay
