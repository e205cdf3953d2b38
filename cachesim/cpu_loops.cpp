// CpuCache's two ways to simulate a loop without a step for every access. Both are exact.

#include <algorithm>
#include <bit>

#include "cachesim/cpu_cache.h"

namespace perfcast::cachesim {
namespace {

// The stream's offsets in a line differ by multiples of this.
uint64_t grid_of(const CpuStream& stream, uint64_t line_bytes) {
  return uint64_t{1} << std::countr_zero(stream.stride | line_bytes);
}

// How many more steps leave the address in its line.
uint64_t steps_within(uint64_t line_bytes, uint64_t address, int64_t stride) {
  const uint64_t offset = address & (line_bytes - 1);
  if (stride == 0) return UINT64_MAX;
  const uint64_t room = stride > 0 ? line_bytes - 1 - offset : offset;
  const uint64_t step = std::abs(stride);
  return room < step ? 0 : static_cast<uint32_t>(room) / static_cast<uint32_t>(step);
}

}  // namespace

// Lists the first iteration's line crossings, and then those that repeat in each period.
CpuCache::Plan CpuCache::plan_crossings(std::span<const CpuStream> streams, uint64_t iterations,
                                        Stamp start) {
  const uint64_t count = streams.size();
  const Stamp round = count * tick;
  Plan plan{.lag = round - tick, .stop = start + iterations * round};
  uint64_t all_strides = level_.line;
  for (const CpuStream& stream : streams) all_strides |= stream.stride;
  const uint64_t period = level_.line >> std::countr_zero(all_strides);
  plan.period = period * round;

  crossings_.clear();
  for (uint64_t position = 0; position < count; ++position) {
    const CpuStream& stream = streams[position];
    const Stamp recent = start + position * tick - plan.lag;
    uint32_t writer = stream.writer();
    // The next streams may follow it from line to line, as a struct's fields do.
    for (; is_single_core() && position + 1 < count; ++position) {
      const CpuStream& next = streams[position + 1];
      if (next.stride != stream.stride ||
          (next.address ^ stream.address) >= grid_of(stream, level_.line))
        break;
      if (next.use != Use::read) writer = next.account;
    }
    const uint64_t steps =
        std::min(steps_within(level_.line, stream.address, stream.stride), iterations);
    crossings_.push_back(
        {.address = stream.address,
         .step = stream.stride * period,
         .ahead = std::abs(stream.stride) > 1024 ? 8 * stream.stride : 0,
         .recent = recent,
         .last = start + steps * round + position * tick,
         .end = plan.stop - round + position * tick,
         .misses = tallies_[stream.account].misses[static_cast<size_t>(stream.use)].data(),
         .account = stream.account,
         .writer = writer,
         .stream = &stream});
  }
  plan.first_crossings = crossings_.size();
  for (size_t first = 0; first < plan.first_crossings; ++first) {
    Crossing next = crossings_[first];
    const CpuStream& stream = *next.stream;
    const Stamp first_recent = next.recent;
    uint64_t iteration = steps_within(level_.line, stream.address, stream.stride);
    while (iteration < std::min(period, iterations - 1)) {
      next.address = stream.address + ++iteration * stream.stride;
      next.recent = first_recent + iteration * round;
      const uint64_t steps = steps_within(level_.line, next.address, stream.stride);
      next.last += (steps + 1) * round;
      iteration += steps;
      crossings_.push_back(next);
    }
  }
  std::ranges::sort(std::span(crossings_).subspan(plan.first_crossings), {}, &Crossing::recent);
  return plan;
}

// A stream that enters a line stamps it at once with the time at which it will leave. That puts
// the line too far ahead only among those used in the last iteration, which are seldom victims.
// Returns the time of the first access that it has not made.
template <unsigned shape, bool invalidates>
[[gnu::noinline]] Stamp CpuCache::cross(const Plan& plan, LineRequest* out) {
  LruCache& lru = *lru_;
  Tally* const tallies = tallies_.data();
  const uint16_t shift = shape != 0 ? 6 : shift_;
  const Stamp stop = plan.stop - plan.lag;
  const Stamp period = plan.period;
  const Crossing* const repeating = crossings_.data() + plan.first_crossings;
  const Crossing* const end = crossings_.data() + crossings_.size();
  const Crossing* next = crossings_.data();
  uint64_t periods = 0;
  Stamp passed = 0;
  while (next->recent + passed < stop) {
    const uint64_t address = next->address + periods * next->step;
    if (next->ahead != 0) lru.prefetch_stamp((address + next->ahead) >> shift);
    const Stamp recent = next->recent + passed;
    const Stamp last = std::min(next->last + passed, next->end);
    if (invalidates && next->writer != no_writer) {
      // No other core runs meanwhile, so one invalidation stands for all the writes to this line.
      *out++ = {address, next->writer, Use::invalidate, shift};
      const uint32_t uses =
          static_cast<uint32_t>(last + tick - recent) / static_cast<uint32_t>(plan.lag + tick);
      written_bytes_->push_back(bytes_of(*next->stream, address, uses));
    }
    const auto missed = [&](Cause cause, uint64_t victim, uint32_t writer) {
      if (invalidates) cause = with_coherence(cause, address, next->stream->size, next->account);
      ++next->misses[static_cast<size_t>(cause)];
      write_back(victim, writer, shift, tallies, out);
      *out++ = {address, next->account, Use::read, shift};
    };
    if (!lru.hold<shape>(address >> shift, next->writer, last, recent, missed)) break;
    if (++next != end) continue;
    if (repeating == end) break;
    next = repeating;
    ++periods;
    passed += period;
  }
  sent_.resize(out - sent_.data());
  return next == end ? plan.stop : std::min(next->recent + passed + plan.lag, plan.stop);
}

uint64_t CpuCache::run_loop_by_lines(std::span<const CpuStream> streams, uint64_t iterations) {
  const uint64_t count = streams.size();
  const uint64_t all = iterations * count;
  const auto can_straddle = [&](const CpuStream& stream) {
    const uint64_t grid = grid_of(stream, level_.line);
    return (stream.address & (grid - 1)) + stream.size > grid;
  };
  if (!has_fast_path_ || all > Shadow::horizon || count * level_.line > level_.size ||
      std::ranges::any_of(streams, can_straddle))
    return 0;
  lru_->prepare_to_hold();
  const Stamp start = lru_->take_ticks(all);
  const Plan plan = plan_crossings(streams, iterations, start);
  LineRequest* const out = room_for(3 * all);
  const Stamp stop = !is_single_core()     ? cross<0, true>(plan, out)
                     : lru_->shape() == 8  ? cross<8, false>(plan, out)
                     : lru_->shape() == 16 ? cross<16, false>(plan, out)
                                           : cross<0, false>(plan, out);
  const uint64_t done = (stop - start) / tick;
  // If it gave up, the last use of each stream is made again, to correct the stamps. They all hit.
  for (uint64_t time = done - std::min(done, count); done < all && time < done; ++time) {
    const CpuStream& stream = streams[time % count];
    lru_->access((stream.address + time / count * stream.stride) >> shift_, stream.writer(),
                 [](Cause, uint64_t, uint32_t) {});
  }
  const uint64_t whole = done == all ? iterations : done / count;
  for (uint64_t position = 0; position < count; ++position) {
    const CpuStream& stream = streams[position];
    const uint64_t uses = whole + (whole * count + position < done ? 1 : 0);
    tallies_[stream.account].count(stream.use, uses);
  }
  return done;
}

uint64_t CpuCache::skip_repeats(std::span<const CpuStream> streams, uint64_t done, uint64_t most) {
  // With other cores, another write policy or LFU, even a hit has an effect.
  if (!is_single_core() || level_.write != machines::WritePolicy::back ||
      level_.policy == machines::Replacement::lfu)
    return 0;
  for (const CpuStream& stream : streams) {
    const uint64_t first = stream.address + done * stream.stride;
    const uint64_t last = first + stream.size - 1;
    most =
        std::min(most, steps_within(level_.line, stream.stride > 0 ? last : first, stream.stride));
    if (most == 0 || (first ^ last) >> shift_ != 0) return 0;
  }
  for (const CpuStream& stream : streams) {
    tallies_[stream.account].count(stream.use, most);
    if (reuse_)
      reuse_->access((stream.address + done * stream.stride) >> shift_, 1,
                     stream.use == Use::write ? 0 : most);
  }
  return most;
}

}  // namespace perfcast::cachesim
