// How a stride fills a cache's sets, under the cache's own index function.
#pragma once

#include <cstdint>
#include <optional>

#include "machines/gpu.h"

namespace perfcast::cachesim {

struct SetPadding {
  uint64_t sets_used = 0;  // without the padding
  uint64_t padding = 0;    // bytes to add to the stride: whole lines, so that alignment is kept
};

// Empty unless a few lines of padding would bring at least twice as many sets into use.
std::optional<SetPadding> padding_for_sets(uint64_t stride, const machines::CacheLevel& level);

}  // namespace perfcast::cachesim
