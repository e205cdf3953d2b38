// Runs the microbenchmarks. Only perfcast-replay links this, as it needs an OpenCL driver.
//
// Independent chains give each pipe's lanes, and pointer chases through rings of growing size give
// the latencies and L2's size. Reads and copies give the bandwidths. The clock comes from the rate
// of multiply-adds if a preset has the same architecture, and otherwise from the driver.
#pragma once

#include "gpu/calibrate/measurements.h"

namespace perfcast::gpu {

// `device` is as for --device. Says on stderr what it is measuring. Throws base::Error.
Measurements measure_device(const std::string& device);

}  // namespace perfcast::gpu
