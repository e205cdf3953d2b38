#include "cachesim/coalescer.h"

#include <algorithm>
#include <bit>
#include <bitset>

#include "base/vectorised.h"

namespace perfcast::cachesim {
namespace {

uint32_t divide_up(uint64_t count, uint64_t unit) { return (count + unit - 1) / unit; }

// Tells whether a value may have been added before, so that most searches can be skipped.
class Filter {
 public:
  bool test_and_add(uint64_t value) {
    const size_t bit = value * 0x9e3779b97f4a7c15 >> 54;
    const bool was = bits_[bit];
    bits_[bit] = true;
    return was;
  }

 private:
  std::bitset<1024> bits_;
};

PERFCAST_VECTORISED bool occurs(const uint64_t* values, size_t count, uint64_t value) {
  uint64_t found = 0;
  for (size_t i = 0; i < count; ++i) found |= values[i] == value ? 1 : 0;
  return found != 0;
}

PERFCAST_VECTORISED uint32_t count_granules(const Segment* segments, size_t count) {
  uint32_t granules = 0;
  for (size_t i = 0; i < count; ++i) granules += __builtin_popcount(segments[i].granules);
  return granules;
}

// For a sector larger than a granule, which only --cache with very short lines gives.
uint32_t count_sectors(std::span<const uint64_t> addresses, uint32_t size, unsigned shift) {
  std::vector<uint64_t> sectors;
  for (const uint64_t address : addresses) {
    if (address == inactive) continue;
    for (uint64_t s = address >> shift; s <= (address + size - 1) >> shift; ++s) {
      if (!occurs(sectors.data(), sectors.size(), s)) sectors.push_back(s);
    }
  }
  return sectors.size();
}

}  // namespace

Geometry::Geometry(const machines::Gpu& machine)
    : line_shift(std::countr_zero(machine.levels[0].line)),
      granule_shift(std::countr_zero(std::min(machine.sector, machine.levels[0].sector))),
      sector_shift(std::countr_zero(machine.sector)) {}

Cost coalesce(std::span<const uint64_t> addresses, uint32_t size, const Geometry& geometry,
              std::vector<Segment>& segments) {
  segments.clear();
  const unsigned per_line = geometry.line_shift - geometry.granule_shift;
  Filter lines_seen;
  Filter addresses_seen;
  uint32_t distinct = 0;
  for (size_t lane = 0; lane < addresses.size(); ++lane) {
    const uint64_t address = addresses[lane];
    if (address == inactive ||
        (addresses_seen.test_and_add(address) && occurs(addresses.data(), lane, address))) {
      continue;
    }
    ++distinct;
    const uint64_t last = (address + size - 1) >> geometry.granule_shift;
    for (uint64_t granule = address >> geometry.granule_shift; granule <= last; ++granule) {
      const auto line = static_cast<uint32_t>(granule >> per_line);
      const uint32_t bit = 1U << (granule & ((1U << per_line) - 1));
      auto segment = segments.rend();
      if (lines_seen.test_and_add(line)) {
        segment = std::ranges::find(segments.rbegin(), segments.rend(), line, &Segment::line);
      }
      if (segment != segments.rend()) {
        segment->granules |= bit;
      } else {
        segments.push_back({line, bit});
      }
    }
  }
  const uint32_t sectors = geometry.sector_shift == geometry.granule_shift
                               ? count_granules(segments.data(), segments.size())
                               : count_sectors(addresses, size, geometry.sector_shift);
  return {sectors,
          std::min(sectors, divide_up(uint64_t{distinct} * size, 1U << geometry.sector_shift))};
}

Cost wavefronts(std::span<const uint64_t> addresses, uint32_t size, bool atomic,
                const machines::LocalMemory& memory) {
  const unsigned shift = std::countr_zero(memory.bank_bytes);
  const size_t part =
      std::max(1U, memory.banks / std::bit_ceil(divide_up(size, memory.bank_bytes)));
  thread_local std::vector<uint64_t> words;
  thread_local std::vector<uint32_t> depth;
  Cost cost;
  for (size_t first = 0; first < addresses.size(); first += part) {
    words.clear();
    depth.assign(memory.banks, 0);
    Filter seen;
    uint32_t deepest = 0;
    for (const uint64_t address :
         addresses.subspan(first, std::min(part, addresses.size() - first))) {
      if (address == inactive) continue;
      for (uint64_t word = address >> shift; word <= (address + size - 1) >> shift; ++word) {
        if (!atomic && seen.test_and_add(word) && occurs(words.data(), words.size(), word))
          continue;
        words.push_back(word);
        deepest = std::max(deepest, ++depth[static_cast<uint32_t>(word) % memory.banks]);
      }
    }
    cost.actual += deepest;
    cost.ideal += divide_up(words.size(), memory.banks);
  }
  return cost;
}

}  // namespace perfcast::cachesim
