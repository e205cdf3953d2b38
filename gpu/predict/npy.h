// The header of a NumPy array file, as numpy.lib.format describes it.
#pragma once

#include "base/files.h"

namespace perfcast::gpu {

struct NpyArray {
  char kind = 0;  // 'f', 'i', 'u', 'c', 'b', or 0 for an array of structs
  uint32_t element_bytes = 1;
  uint64_t offset = 0;  // of the data
  uint64_t bytes = 0;
};

// Throws base::Error unless the file holds a whole array in this machine's byte order.
NpyArray open_npy(const base::Path& path);

}  // namespace perfcast::gpu
