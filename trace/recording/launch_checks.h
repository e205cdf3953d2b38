// Whether the fields of a stored launch agree with each other, so that replay may rely on them.
#pragma once

#include "trace/recording/recording.h"

namespace perfcast::trace {

// No simulated address, size or count of work-items is larger, so sums of a few cannot overflow.
inline constexpr uint64_t largest_extent = uint64_t{1} << 56;

inline bool is_sound_span(uint64_t address, uint64_t size) {
  return address <= largest_extent && size <= largest_extent - address;
}

// Zero for a format that core OpenCL does not have.
uint32_t pixel_bytes(uint32_t channel_order, uint32_t channel_type);

// Throws base::Error, naming the first disagreement.
void check_launch(const Launch& launch);

}  // namespace perfcast::trace
