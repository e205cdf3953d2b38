// CpuCache's two ways through a loop without a step for every access. Both are exact.

#include <algorithm>
#include <bit>

#include "cachesim/cpu_cache.h"

namespace perfcast::cachesim {
namespace {

uint64_t lowest_bit(uint64_t value) { return value & -value; }

// How many more steps leave the address in its line.
uint64_t steps_within(uint64_t line_bytes, uint64_t address, int64_t stride) {
  const uint64_t offset = address & (line_bytes - 1);
  return stride == 0 ? UINT64_MAX : (stride > 0 ? line_bytes - 1 - offset : offset) / std::abs(stride);
}

}  // namespace

[[gnu::always_inline]] inline bool CpuCache::enter(Walker& walker, uint64_t iteration,
                                                   uint64_t iterations) {
  const CpuStream& stream = walker.stream;
  const uint64_t address = stream.address + iteration * stream.stride;
  if (claims_ && stream.writes) [[unlikely]] {
    // No other core runs meanwhile, so one claim can speak for all the writes to this line.
    uint64_t bytes = bytes_of(address, stream.size);
    const uint64_t steps =
        std::min(steps_within(level_.line, address, stream.stride), iterations - 1 - iteration);
    for (uint64_t step = 1; step <= steps && stream.stride != 0; ++step)
      bytes |= bytes_of(address + step * stream.stride, stream.size);
    claim(address, stream.account, bytes);
  }
  return lru_->hold(address >> shift_, walker.hold,
                    on_miss(address, stream.size, stream.account, !stream.reads));
}

// Each stream holds its line. It releases it one iteration after its last use, as every stream
// does, so lines are released in the order of their last uses.
uint64_t CpuCache::hold_through(std::span<const CpuStream> streams, uint64_t iterations) {
  const uint64_t count = streams.size();
  if (!plain_ || count * level_.line > level_.size) return 0;
  uint64_t all_strides = level_.line;
  walkers_.clear();
  for (const CpuStream& stream : streams) {
    const uint64_t grid = lowest_bit(stream.stride | level_.line);
    if ((stream.address & (grid - 1)) + stream.size > grid) return 0;  // it can straddle lines
    all_strides |= stream.stride;
    walkers_.push_back({stream, stream.writes ? stream.account : no_writer});
  }
  const uint64_t period = level_.line >> std::countr_zero(all_strides);
  crossings_.clear();
  for (uint64_t iteration = 1; iteration <= std::min(period, iterations - 1); ++iteration) {
    for (Walker& walker : walkers_) {
      const uint64_t address = walker.stream.address + iteration * walker.stream.stride;
      if ((address ^ (address - walker.stream.stride)) >> shift_ != 0)
        crossings_.push_back({iteration, &walker});
    }
  }

  // Ends before this access. Its walker holds nothing.
  const auto stop = [&](uint64_t iteration, const Walker* next) {
    const Walker* const end = walkers_.data() + count;
    if (iteration > 0 && next != end) {
      for (const Walker* walker = next + 1; walker != end; ++walker)
        lru_->release(walker->hold, walker->writer);
    }
    for (const Walker& walker : walkers_) {
      if (&walker < next) lru_->release(walker.hold, walker.writer);
      const uint64_t uses = iteration + (&walker < next ? 1 : 0);
      if (walker.stream.reads) tallies_[walker.stream.account].uses[0] += uses;
      if (walker.stream.writes) tallies_[walker.stream.account].uses[1] += uses;
    }
    return iteration * count + (next - walkers_.data());
  };
  for (Walker& walker : walkers_) {
    if (!enter(walker, 0, iterations)) return stop(0, &walker);
  }
  for (uint64_t start = 0; start < iterations && !crossings_.empty(); start += period) {
    for (const auto [offset, walker] : crossings_) {
      if (start + offset >= iterations) break;
      lru_->release(walker->hold, walker->writer);
      if (!enter(*walker, start + offset, iterations)) return stop(start + offset, walker);
    }
  }
  return stop(iterations - 1, walkers_.data() + count);
}

uint64_t CpuCache::repeat(std::span<const CpuStream> streams, uint64_t done, uint64_t most) {
  // These three make something of every hit.
  if (claims_ || level_.write != machines::WritePolicy::back ||
      level_.policy == machines::Replacement::lfu)
    return 0;
  for (const CpuStream& stream : streams) {
    const uint64_t first = stream.address + done * stream.stride;
    const uint64_t last = first + stream.size - 1;
    most = std::min(most, steps_within(level_.line, stream.stride > 0 ? last : first, stream.stride));
    if (most == 0 || (first ^ last) >> shift_ != 0) return 0;
  }
  for (const CpuStream& stream : streams) {
    if (stream.reads) tallies_[stream.account].uses[0] += most;
    if (stream.writes) tallies_[stream.account].uses[1] += most;
    if (reuse_)
      reuse_->access((stream.address + done * stream.stride) >> shift_, 1, stream.reads ? most : 0);
  }
  return most;
}

}  // namespace perfcast::cachesim
