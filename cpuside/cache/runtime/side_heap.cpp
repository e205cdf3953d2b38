#include "cpuside/cache/runtime/side_heap.h"

#include <link.h>

#include "cpuside/cache/runtime/system.h"

namespace perfcast::cache::runtime {
namespace {

alignas(16) char memory[1 << 20];
std::atomic<size_t> used;
std::atomic<bool> starting_up = true;
thread_local bool in_recorder;

// Through the debugger's list, since a sanitizer that has not started may intercept any function.
bool lies_in(const void* code, std::string_view library) {
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    // A module's code comes before its dynamic section.
    if (address_of(code) < module->l_addr || address_of(code) >= address_of(module->l_ld)) continue;
    const char* name = module->l_name;
    for (const char* at = name; *at != '\0'; ++at) name = *at == '/' ? at + 1 : name;
    size_t equal = 0;
    while (equal < library.size() && name[equal] == library[equal]) ++equal;
    return equal == library.size();
  }
  return false;
}

}  // namespace

void* side_block(size_t bytes) {
  if (bytes > sizeof memory) return nullptr;
  const size_t at = used.fetch_add(round_up(bytes + 1, 16));
  return at + bytes < sizeof memory ? memory + at : nullptr;
}

size_t side_bytes_from(const void* block) {
  const uint64_t offset = address_of(block) - address_of(memory);
  return offset < sizeof memory ? sizeof memory - offset : 0;
}

bool is_for_preloaded_recorder(const void* caller) {
  if (!starting_up.load(std::memory_order_relaxed)) return false;
  // libc allocates for whoever called it, which is taken to be the last one to have allocated.
  if (!lies_in(caller, "libc.so")) in_recorder = lies_in(caller, "libtrace.so");
  return in_recorder;
}

void end_library_start_up() { starting_up = false; }

}  // namespace perfcast::cache::runtime
