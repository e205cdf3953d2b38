#include "cpuside/cache/runtime/mappings.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

extern "C" void* __libc_stack_end;

namespace perfcast::cache::runtime {
namespace {

using format::Area;

constexpr uint64_t deepest_stack = uint64_t{16} << 30;
constexpr uint64_t heap_room = uint64_t{256} << 30;
// The heap may have grown by this much before the recording began.
constexpr uint64_t heap_lead = uint64_t{16} << 30;

// The kernel shifts the main stack by a random multiple of 16 bytes, and by the size of the
// environment. So it is three mappings, from the top down: the arguments' text, the frames before
// the anchor, and those after it.
struct MainStack {
  uint64_t top, text, anchor, bottom;
  RegionId text_region, early_region, aligned_region;
} stack;

Mapping heap{Area::heap};

struct Span {
  uint64_t begin, end;
};

// Reads /proc/self/maps. If nothing is mapped there any more, it returns an aligned window.
Span mapping_around(uint64_t address) {
  static char text[4096];  // under the GlobalLock
  const File maps("/proc/self/maps", O_RDONLY);
  uint64_t bounds[2] = {};
  size_t field = 0;
  for (size_t size = 0; (size = maps.read(text, sizeof text)) > 0;) {
    for (const char c : std::string_view(text, size)) {
      if (c == '\n') {
        if (bounds[0] <= address && address < bounds[1]) return {bounds[0], bounds[1]};
        bounds[0] = bounds[1] = field = 0;
      } else if (c == '-' || c == ' ') {
        ++field;
      } else if (field < 2) {
        bounds[field] = bounds[field] * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
      }
    }
  }
  constexpr uint64_t window = 2 << 20;
  return {address & ~(window - 1), round_up(address + 1, window)};
}

RegionId add_other(uint64_t address) {
  // A sanitizer's mappings run to terabytes.
  constexpr uint64_t longest = 1 << 30;
  static Table<uint64_t> ordinals;
  static uint64_t count;
  const GlobalLock lock;
  Span span = mapping_around(address);
  span.begin += (address - span.begin) / longest * longest;
  span.end = std::min(span.end, span.begin + longest);
  uint64_t& ordinal = ordinals[span.begin];
  if (ordinal == 0) ordinal = ++count;
  const RegionId id = intern_mapping({Area::other, 0, ordinal, span.begin}, span.end);
  assign_unowned(span.begin, span.end, id);
  return id;
}

// The main thread's static thread-local data lie on one side of its descriptor, wherever the
// loader found room.
void add_main_tls() {
  uint64_t bytes = page_bytes;
  ::dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* sum) {
        for (int i = 0; i < module->dlpi_phnum; ++i) {
          const auto& segment = module->dlpi_phdr[i];
          if (segment.p_type == PT_TLS) *static_cast<uint64_t*>(sum) += segment.p_memsz;
        }
        return 0;
      },
      &bytes);
  const uint64_t descriptor = ::pthread_self();
  const uint64_t base = descriptor - round_up(bytes, page_bytes);
  const uint64_t first_page = round_up(base, page_bytes);
  assign_unowned(first_page - page_bytes, descriptor + 1,
                 intern_mapping({Area::tls, 0, 0, base - page_bytes}, descriptor + page_bytes));
}

}  // namespace

bool add_module(uint64_t address) {
  struct Search {
    uint64_t address;
    Mapping mapping;
    uint64_t end;
  } search{address};
  const auto visit = [](dl_phdr_info* module, size_t /*size*/, void* data) {
    Search& search = *static_cast<Search*>(data);
    Span span{UINT64_MAX, 0};
    for (int i = 0; i < module->dlpi_phnum; ++i) {
      const auto& segment = module->dlpi_phdr[i];
      if (segment.p_type != PT_LOAD) continue;
      span.begin = std::min(span.begin, module->dlpi_addr + segment.p_vaddr);
      span.end = std::max(span.end, module->dlpi_addr + segment.p_vaddr + segment.p_memsz);
    }
    if (search.address < span.begin || search.address >= span.end) return 0;
    const char* name = ::basename(module->dlpi_name);
    const uint64_t ordinal = *name == '\0' ? 0 : hash_bytes(name, std::strlen(name));
    // The size is part of its identity, since libraries in different folders may have one name.
    search.mapping = {Area::module, span.end - span.begin, ordinal, span.begin & ~(page_bytes - 1)};
    search.end = round_up(span.end, page_bytes);
    return 1;
  };
  if (::dl_iterate_phdr(visit, &search) == 0) return false;
  add_mapping(search.mapping, search.end);
  return true;
}

void begin_mappings() {
  const uint64_t entry = address_of(__libc_stack_end);
  rlimit limit{};
  ::getrlimit(RLIMIT_STACK, &limit);
  const uint64_t depth = round_up(std::min(limit.rlim_cur, deepest_stack), page_bytes);
  // The program's file name is the last thing on the stack.
  stack.top = round_up(std::max(::getauxval(AT_EXECFN), entry) + 1, page_bytes);
  stack.text = std::clamp(address_of(program_invocation_name), entry, stack.top);
  stack.bottom = entry - depth;
  stack.text_region = intern_mapping({Area::arguments, 0, 0, stack.text}, stack.text + (8 << 20));
  stack.early_region = intern_mapping({Area::stack, 0, 0, stack.bottom}, entry + (8 << 20));
  if (stack.anchor != 0) set_stack_anchor(stack.anchor);

  const uint64_t brk = round_up(address_of(::sbrk(0)), page_bytes);
  heap.base = brk - heap_lead;  // may wrap, and then offsets wrap back
  if (::gettid() == ::getpid()) add_main_tls();
}

void set_stack_anchor(uint64_t anchor) {
  stack.anchor = anchor;
  if (stack.top == 0) return;
  const uint64_t depth = address_of(__libc_stack_end) - stack.bottom;
  stack.aligned_region = intern_mapping({Area::stack, 0, 1, anchor - depth}, anchor);
}

const Mapping* brk_heap_at(uint64_t address) {
  return address - heap.base < heap_room && address < address_of(::sbrk(0)) ? &heap : nullptr;
}

RegionId discover_region_at(uint64_t address) {
  if (address >= stack.bottom && address < stack.top) {
    if (address >= stack.text) return stack.text_region;
    return address < stack.anchor ? stack.aligned_region : stack.early_region;
  }
  if (!recording()) return 0;
  if (add_module(address)) return known_region_at(address);
  if (brk_heap_at(address) == nullptr) return add_other(address);
  const RegionId id = intern_mapping(heap, address + page_bytes);
  assign_unowned(address, address + 1, id);
  return id;
}

}  // namespace perfcast::cache::runtime
