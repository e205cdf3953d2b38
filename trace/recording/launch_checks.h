// Whether the fields of a stored launch agree with each other, so that replay may rely on them.
#pragma once

#include "trace/recording/recording.h"

namespace perfcast::trace {

// No simulated address, size or count of work-items is larger, so sums of a few cannot overflow.
inline constexpr uint64_t largest_extent = uint64_t{1} << 56;

inline bool span_fits(uint64_t address, uint64_t size, uint64_t limit = largest_extent) {
  return address <= limit && size <= limit - address;
}

bool any_overlap(const std::vector<Memory>& memories);

// Returns zero for a format that core OpenCL does not have.
uint32_t pixel_bytes(uint32_t channel_order, uint32_t channel_type);

// Throws base::Error, naming the first disagreement.
void check_launch(const Launch& launch);

}  // namespace perfcast::trace
