#include "gpu/replay/memory.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/text.h"
#include "trace/recording/blobs.h"

namespace perfcast::replay {

Pages::Pages(uint64_t size) : size_(std::max<uint64_t>(size, 1)) {
  void* pages = ::mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  base::require(pages != MAP_FAILED, "there is no room for {} of memory", base::format_bytes(size));
  data_ = static_cast<uint8_t*>(pages);
}

Pages::~Pages() { ::munmap(data_, size_); }

void load_inputs(const base::Path& recording, const trace::Launch& launch, const Plan& plan,
                 Pages& memory) {
  // Kernels stride through their buffers, a page or more at a time.
  ::madvise(memory.data(), plan.bytes, MADV_HUGEPAGE);
  for (size_t i = 0; i < launch.memories.size(); ++i) {
    uint8_t* next = memory.data() + plan.memory_offsets[i];
    trace::stream_blob(recording, launch.memories[i].before, launch.memories[i].size,
                       [&](std::string_view piece) { next = std::ranges::copy(piece, next).out; });
  }
  for (const auto& [offset, bytes] : plan.constants)
    std::ranges::copy(bytes, memory.data() + offset);
}

uint64_t translate_pointers(const trace::Launch& launch, const Plan& plan, Pages& memory) {
  uint64_t count = 0;
  for (size_t i = 0; i < launch.memories.size(); ++i) {
    if (!launch.memories[i].image)
      count += plan.svm_pointers.translate(
          {memory.data() + plan.memory_offsets[i], launch.memories[i].size});
  }
  // A struct that is passed by value is among these.
  for (const auto& [offset, bytes] : plan.constants)
    count += plan.svm_pointers.translate({memory.data() + offset, bytes.size()});
  return count;
}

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
