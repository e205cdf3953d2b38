#include "gpu/replay/pocl/images.h"

namespace perfcast::replay {

MemoryHandle create_image(cl_context context, const trace::Image& image, uint8_t* pixels) {
  const cl_image_format format{image.channel_order, image.channel_type};
  cl_image_desc shape{.image_type = image.type, .image_width = image.extent[0]};
  const cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
  if (image.type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    const MemoryHandle buffer(create("make a buffer", clCreateBuffer, context, flags,
                                     image.extent[0] * image.pixel_bytes, pixels));
    shape.buffer = buffer.get();
    return MemoryHandle(
        create("make an image", clCreateImage, context, 0, &format, &shape, nullptr));
  }
  if (image.type != CL_MEM_OBJECT_IMAGE1D) {
    (image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? shape.image_array_size : shape.image_height) =
        image.extent[1];
  }
  if (image.type == CL_MEM_OBJECT_IMAGE2D_ARRAY) shape.image_array_size = image.extent[2];
  if (image.type == CL_MEM_OBJECT_IMAGE3D) shape.image_depth = image.extent[2];
  return MemoryHandle(
      create("make an image", clCreateImage, context, flags, &format, &shape, pixels));
}

void read_image(cl_command_queue queue, cl_mem handle, const trace::Image& image, uint8_t* pixels) {
  const std::array<size_t, 3> origin{};
  check(clEnqueueReadImage(queue, handle, CL_TRUE, origin.data(), image.extent.data(), 0, 0, pixels,
                           0, nullptr, nullptr),
        "read an image");
}

SamplerHandle create_sampler(cl_context context, const trace::Argument& argument) {
  // The bits of an OpenCL C literal: normalised, three of addressing, nearest, linear.
  const unsigned bits = argument.bytes.at(0);
  return SamplerHandle(create("make a sampler", clCreateSampler, context, bits & 1,
                              CL_ADDRESS_NONE + (bits >> 1 & 7),
                              (bits & 0x20) != 0 ? CL_FILTER_LINEAR : CL_FILTER_NEAREST));
}

}  // namespace perfcast::replay
