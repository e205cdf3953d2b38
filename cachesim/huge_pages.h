// An allocator for tables that are read at random. Large ones ask for huge pages, since with small
// pages nearly every such read would miss the TLB.
#pragma once

#include <sys/mman.h>

#include <new>
#include <vector>

namespace perfcast::cachesim {

inline constexpr size_t huge_page = 2 << 20;

template <class T>
struct HugePageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  static bool is_large(size_t count) { return 4 * count * sizeof(T) > huge_page; }
  static std::align_val_t alignment(size_t count) {
    return std::align_val_t{is_large(count) ? huge_page : 64};
  }
  T* allocate(size_t count) {
    size_t bytes = count * sizeof(T);
    if (is_large(count)) bytes = (bytes + huge_page - 1) / huge_page * huge_page;
    void* block = ::operator new(bytes, alignment(count));
    if (is_large(count)) madvise(block, bytes, MADV_HUGEPAGE);  // a hint, which may fail
    return static_cast<T*>(block);
  }
  void deallocate(T* block, size_t count) { ::operator delete(block, alignment(count)); }
  bool operator==(const HugePageAllocator&) const = default;
};

template <class T>
using HugePageVector = std::vector<T, HugePageAllocator<T>>;

}  // namespace perfcast::cachesim
