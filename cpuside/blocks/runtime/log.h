// Writes the records of format.h. It keeps no descriptor, which the app could close or reuse, and
// drops what it cannot write. Samples may be logged in a handler that blocks all signals.
#pragma once

#include <cstddef>
#include <cstdint>

namespace perfcast::blocks::sampler {

void start_log(const char* file);
void log_sample(uint64_t periods, const uint64_t* stack, size_t depth);
// The next sample reads the memory map again.
void forget_mappings();
void reset_log_after_fork();

}  // namespace perfcast::blocks::sampler
