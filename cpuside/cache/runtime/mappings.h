// The mappings that no interposed call reveals: modules, the main thread's stack, and the rest.
#pragma once

#include "cpuside/cache/runtime/memory_map.h"

namespace perfcast::cache::runtime {

// Adds the program or library that holds the address. False if there is none.
bool add_module(uint64_t address);

// Finds the main thread's stack, its thread-local data and the brk heap.
void begin_mappings();
// The page boundary to which the main stack was aligned before `main`.
void set_stack_anchor(uint64_t anchor);
// The mapping of the brk heap, if the address lies in it.
const Mapping* brk_heap_at(uint64_t address);

RegionId discover_region_at(uint64_t address);
inline RegionId region_at(uint64_t address) {
  const RegionId id = known_region_at(address);
  return id != 0 ? id : discover_region_at(address);
}

}  // namespace perfcast::cache::runtime
