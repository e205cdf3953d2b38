#include "gpu/replay/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "trace/recording/blobs.h"

namespace perfcast::replay {

Pages::Pages(uint64_t size) : size_(std::max<uint64_t>(size, 1)) {
  void* pages = ::mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  base::require(pages != MAP_FAILED, "there is no room for {} of memory", base::format_bytes(size));
  data_ = static_cast<uint8_t*>(pages);
}

Pages::~Pages() { ::munmap(data_, size_); }

uint64_t load_memory(const Inputs& inputs, const trace::Launch& launch, const Plan& plan,
                     size_t index, Pages& memory) {
  const trace::Memory& about = launch.memories[index];
  const std::span bytes(memory.data() + plan.memory_offsets[index], about.size);
  if (!inputs.fills.empty() && inputs.fills[index].kind == Fill::Kind::zeros) return 0;
  // Kernels stride through their buffers, a page or more at a time.
  const uint64_t in_page = plan.memory_offsets[index] % ::getpagesize();
  ::madvise(bytes.data() - in_page, bytes.size() + in_page, MADV_HUGEPAGE);
  if (!inputs.fills.empty()) {
    fill(inputs.fills[index], bytes);
    return 0;
  }
  uint8_t* next = bytes.data();
  trace::stream_blob(inputs.recording, about.before, about.size, [&](std::string_view piece) {
    std::memcpy(std::exchange(next, next + piece.size()), piece.data(), piece.size());
  });
  return about.image ? 0 : plan.svm_pointers.translate(bytes);
}

uint64_t load_constants(const Plan& plan, Pages& memory) {
  uint64_t pointers = 0;
  for (const auto& [offset, bytes] : plan.constants) {
    std::ranges::copy(bytes, memory.data() + offset);
    pointers += plan.svm_pointers.translate({memory.data() + offset, bytes.size()});
  }
  return pointers;
}

}  // namespace perfcast::replay
