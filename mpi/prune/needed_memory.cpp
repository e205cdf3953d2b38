#include "mpi/prune/needed_memory.h"

#include <numeric>

namespace perfcast::mpi {

bool NeededMemory::add(const Memory& memory) {
  constexpr size_t max_ranges = 100;
  const auto& [objects, offset, stride] = memory.start;
  if (objects.test(any_object) || (stride != 0 && memory.bytes >= stride)) return whole_ |= objects;
  const Range range{offset, stride, memory.bytes};
  bool added = false;
  for (const unsigned object : objects) {
    if (whole_.test(object) || llvm::is_contained(ranges_[object], range)) continue;
    ranges_[object].push_back(range);
    (ranges_[object].size() > max_ranges ? whole_ : in_part_).set(object);
    added = true;
  }
  return added;
}

bool NeededMemory::overlaps(const Memory& memory) const {
  const Pointer& start = memory.start;
  if (whole_.test(any_object) || whole_.intersects(start.objects)) return true;
  if (start.objects.test(any_object)) return !whole_.empty() || !in_part_.empty();
  const auto meets = [&](const Range& range) {
    const auto period = static_cast<__int128>(std::gcd(range.stride, start.stride));
    __int128 ahead = static_cast<__int128>(range.offset) - start.offset;
    if (period == 0) return ahead < memory.bytes && -ahead < range.bytes;
    ahead = (ahead % period + period) % period;
    return ahead < memory.bytes || period - ahead < range.bytes;
  };
  for (const unsigned object : start.objects& in_part_) {
    if (llvm::any_of(ranges_.find(object)->second, meets)) return true;
  }
  return false;
}

}  // namespace perfcast::mpi
