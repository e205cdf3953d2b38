// Recorded images and samplers as OpenCL objects.
#pragma once

#include "gpu/replay/pocl/opencl.h"
#include "trace/recording/recording.h"

namespace perfcast::replay {

// Creates an image on the device with a copy of the pixels.
MemoryHandle create_image(cl_context context, const trace::Image& image, uint8_t* pixels);
void read_image(cl_command_queue queue, cl_mem handle, const trace::Image& image, uint8_t* pixels);

SamplerHandle create_sampler(cl_context context, const trace::Argument& argument);

}  // namespace perfcast::replay
