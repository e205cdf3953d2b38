// A little memory, never freed, for allocations that must not reach the app's allocator.
//
// dlsym may allocate before the allocator has been found. And `perfcast record` preloads
// libtrace.so, whose start-up allocations grow with the environment and the recording's path: in
// the app's heap they would shift every later block, and so change its counts.
#pragma once

#include <cstddef>

namespace perfcast::cache::runtime {

// Zeroed. Null once the memory is used up.
void* side_block(size_t bytes);
// How many bytes may be read from the block; zero if it is not one of these.
size_t side_bytes_from(const void* block);

// Whether an allocation that is called from this code is part of libtrace.so's start-up.
bool is_for_preloaded_recorder(const void* caller);
// After this, none is.
void end_library_start_up();

}  // namespace perfcast::cache::runtime
