#include "trace/recording/launch_checks.h"

#include <CL/cl.h>

#include <algorithm>

#include "base/error.h"

namespace perfcast::trace {
namespace {

using base::require;

uint32_t channels(uint32_t order) {
  switch (order) {
    case CL_R:
    case CL_A:
    case CL_INTENSITY:
    case CL_LUMINANCE:
    case CL_DEPTH: return 1;
    case CL_RG:
    case CL_RA:
    case CL_Rx: return 2;
    case CL_RGB:
    case CL_RGx:
    case CL_sRGB: return 3;
    case CL_RGBA:
    case CL_BGRA:
    case CL_ARGB:
    case CL_ABGR:
    case CL_RGBx:
    case CL_sRGBx:
    case CL_sRGBA:
    case CL_sBGRA: return 4;
    default: return 0;
  }
}

// Zero if a factor is, or if the product is too large.
uint64_t volume(const std::array<uint64_t, 3>& extent, uint64_t product = 1) {
  for (const uint64_t factor : extent) {
    if (__builtin_mul_overflow(product, factor, &product) || product > largest_extent) return 0;
  }
  return product;
}

void check_range(const Range& range) {
  const bool has_local = range.local != Range().local;
  bool sound = range.dimensions >= 1 && range.dimensions <= 3 && volume(range.global) != 0 &&
               (!has_local || volume(range.local) != 0);
  for (uint32_t axis = 0; axis < 3; ++axis) {
    sound = sound && range.offset[axis] <= UINT64_MAX - range.global[axis];
    if (axis < range.dimensions) continue;
    sound = sound && range.global[axis] == 1 && range.local[axis] <= 1 && range.offset[axis] == 0;
  }
  require(sound, "the launch's range is impossible");
}

bool extent_suits_type(const Image& image) {
  switch (image.type) {
    case CL_MEM_OBJECT_IMAGE1D:
    case CL_MEM_OBJECT_IMAGE1D_BUFFER: return image.extent[1] == 1 && image.extent[2] == 1;
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
    case CL_MEM_OBJECT_IMAGE2D: return image.extent[2] == 1;
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
    case CL_MEM_OBJECT_IMAGE3D: return true;
    default: return false;
  }
}

void check_memories(const std::vector<Memory>& memories) {
  for (const Memory& memory : memories) {
    require(memory.size > 0 && span_fits(memory.address, memory.size),
            "a buffer's address or size is impossible");
    if (!memory.image) continue;
    const Image& image = *memory.image;
    require(extent_suits_type(image) &&
                image.pixel_bytes == pixel_bytes(image.channel_order, image.channel_type) &&
                volume(image.extent, image.pixel_bytes) == memory.size,
            "an image's format and extent do not give its size");
  }
  require(!any_overlap(memories), "two buffers overlap");
}

bool is_sound(const Argument& argument, const std::vector<Memory>& memories) {
  const Memory* memory = argument.memory < memories.size() ? &memories[argument.memory] : nullptr;
  switch (argument.kind) {
    case Argument::Kind::value: return !argument.bytes.empty();
    case Argument::Kind::null: return true;
    case Argument::Kind::local: return argument.size <= UINT32_MAX;
    case Argument::Kind::sampler: return argument.bytes.size() == sizeof(uint32_t);
    case Argument::Kind::image: return memory != nullptr && memory->image;
    case Argument::Kind::buffer:
      return memory != nullptr && !memory->image &&
             span_fits(argument.offset, argument.size, memory->size) &&
             argument.pointer_offset <= argument.size;
  }
  return false;
}

}  // namespace

bool any_overlap(const std::vector<Memory>& memories) {
  std::vector<std::pair<uint64_t, uint64_t>> spans;
  for (const Memory& it : memories) spans.emplace_back(it.address, it.address + it.size);
  std::ranges::sort(spans);
  const auto collide = [](const auto& a, const auto& b) { return a.second > b.first; };
  return std::ranges::adjacent_find(spans, collide) != spans.end();
}

uint32_t pixel_bytes(uint32_t channel_order, uint32_t channel_type) {
  const uint32_t count = channels(channel_order);
  switch (channel_type) {
    case CL_SNORM_INT8:
    case CL_UNORM_INT8:
    case CL_SIGNED_INT8:
    case CL_UNSIGNED_INT8: return count;
    case CL_SNORM_INT16:
    case CL_UNORM_INT16:
    case CL_SIGNED_INT16:
    case CL_UNSIGNED_INT16:
    case CL_HALF_FLOAT: return 2 * count;
    case CL_SIGNED_INT32:
    case CL_UNSIGNED_INT32:
    case CL_FLOAT: return 4 * count;
    case CL_UNORM_SHORT_565:
    case CL_UNORM_SHORT_555: return count >= 3 ? 2 : 0;
    case CL_UNORM_INT_101010:
    case CL_UNORM_INT_101010_2: return count >= 3 ? 4 : 0;
    default: return 0;
  }
}

void check_launch(const Launch& launch) {
  require(!launch.kernel.empty(), "the kernel has no name");
  check_range(launch.range);
  check_memories(launch.memories);
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    require(is_sound(launch.arguments[i], launch.memories), "argument {} is impossible", i);
  }
  for (const MemoryUse& use : launch.history) {
    require(span_fits(use.address, use.size), "an address in the history is impossible");
  }
}

}  // namespace perfcast::trace
