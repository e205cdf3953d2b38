// A write takes the line out of every other core's private levels. A read that misses all of its
// own makes the others write back their dirty copies, to the first shared level. False sharing in
// lines above 64 bytes is judged in 64ths. A write-back that covers a whole line fetches nothing.

#include "cachesim/cpu_hierarchy.h"

#include <algorithm>
#include <bit>

namespace perfcast::cachesim {
namespace {

// How far beyond a level's own size its miss-rate curve goes.
constexpr uint64_t reuse_factor = 4;
constexpr uint64_t least_reuse_depth = 1 << 16;

}  // namespace

CpuHierarchy::CpuHierarchy(const machines::Cpu& cpu, uint64_t seed, bool measure_reuse,
                           bool second_thread)
    : cpu_(cpu),
      seed_(seed),
      measure_reuse_(measure_reuse),
      private_levels_(std::ranges::count(cpu.levels, false, &machines::CpuLevel::shared)),
      first_shift_(std::countr_zero(cpu.levels.at(0).line)),
      tallies_(cpu.levels.size()),
      cores_(1),
      pipe_([this](const LineRequests& requests) { serve_below(requests, below_); },
            second_thread) {
  for (size_t level = 0; level < cpu.levels.size(); ++level) {
    below_.push_back(&add_cache(level < private_levels_ ? cores_[0] : shared_, level));
    page_shift_ = std::max<unsigned>(page_shift_, below_.back()->line_shift());
  }
  first_ = below_[0];
  below_.erase(below_.begin());
}

CpuCache& CpuHierarchy::add_cache(Core& to, size_t level) {
  const uint64_t depth = std::max(least_reuse_depth, reuse_factor * cpu_.levels[level].lines());
  return to.emplace_back(cpu_.levels[level], tallies_[level], seed_, measure_reuse_ ? depth : 0);
}

uint32_t CpuHierarchy::add_account() {
  if (accounts_ == dram_.size()) {
    pipe_.drain();
    dram_.resize(2 * accounts_ + 64);
    for (std::vector<Tally>& level : tallies_) level.resize(dram_.size());
  }
  return accounts_++;
}

void CpuHierarchy::begin_sharing() {
  if (!sharers_.empty() || private_levels_ == 0) return;
  finish();
  below_.erase(below_.begin(), below_.end() - shared_.size());
  sharers_.resize(1 << 18);
  first_->send_invalidations(written_bytes_);
}

void CpuHierarchy::switch_to(uint32_t number) {
  const uint32_t core = number % max_cores;
  if (core == core_ || private_levels_ == 0) return;
  begin_sharing();
  pass_down();
  if (core >= cores_.size()) cores_.resize(core + 1);
  Core& own = cores_[core_ = core];
  while (own.size() < private_levels_) add_cache(own, own.size());
  first_ = &own[0];
  first_->send_invalidations(written_bytes_);
}

void CpuHierarchy::access(const CpuStream& stream, uint64_t address) {
  for (const uint64_t end = address + stream.size; address != end;) {
    const uint64_t stop = std::min(end, ((address >> first_shift_) + 1) << first_shift_);
    first_->access(stream, address, stop - address);
    address = stop;
    forward_requests();
  }
}

void CpuHierarchy::loop(std::span<CpuStream> streams, uint64_t iterations) {
  const uint64_t most = iterations * streams.size() <= Shadow::horizon
                            ? iterations
                            : std::max<uint64_t>(1, Shadow::horizon / streams.size());
  for (; iterations > most; iterations -= most) {
    short_loop(streams, most);
    forward_requests();
    for (CpuStream& stream : streams) stream.address += most * stream.stride;
  }
  short_loop(streams, iterations);
}

void CpuHierarchy::short_loop(std::span<const CpuStream> streams, uint64_t iterations) {
  const uint64_t done = iterations > 2 ? first_->run_loop_by_lines(streams, iterations) : 0;
  if (done == iterations * streams.size()) return;
  size_t start = done % streams.size();
  for (uint64_t iteration = done / streams.size(); iteration < iterations; ++iteration) {
    const uint64_t events = first_->events();
    for (const CpuStream& stream : streams.subspan(start))
      access(stream, stream.address + iteration * stream.stride);
    if (start == 0 && first_->events() == events)
      iteration += first_->skip_repeats(streams, iteration, iterations - 1 - iteration);
    start = 0;
  }
}

void CpuHierarchy::pass_down(size_t from) {
  if (from == 0) sampler_.observe(core_, first_->sent());
  if (sharers_.empty()) return pipe_.send(first_->sent());
  LineRequests* requests = &cores_[core_][from].sent();
  for (size_t level = from + 1; level < private_levels_; ++level) {
    CpuCache& cache = cores_[core_][level];
    cache.serve(*requests);
    requests->clear();
    requests = &cache.sent();
  }
  auto bytes = written_bytes_.begin();
  for (const LineRequest& request : *requests) {
    if (request.use == Use::invalidate) {
      keep_coherent(request, *bytes++);
      continue;
    }
    if (request.use == Use::read) keep_coherent(request, 0);
    for_shared_.push_back(request);
  }
  requests->clear();
  written_bytes_.clear();
  if (for_shared_.size() >= list_size) pipe_.send(for_shared_);
}

void CpuHierarchy::keep_coherent(const LineRequest& request, uint64_t bytes) {
  const bool invalidates = request.use == Use::invalidate;
  Sharers& sharers = sharers_[(request.address >> page_shift_) & (sharers_.size() - 1)];
  for (size_t first = 0; first < cores_.size(); first += 64) {
    for (uint64_t rest = invalidates ? sharers.holders : sharers.writers; rest != 0;
         rest &= rest - 1) {
      const size_t core = first + std::countr_zero(rest);
      if (core == core_ || core >= cores_.size()) continue;
      for (CpuCache& cache : cores_[core]) cache.snoop(request, bytes, for_shared_);
    }
  }
  sharers.holders |= uint64_t{1} << core_ % 64;
  if (invalidates) sharers.writers |= uint64_t{1} << core_ % 64;
}

void CpuHierarchy::serve_below(const LineRequests& requests, std::span<CpuCache* const> levels) {
  const LineRequests* rest = &requests;
  for (CpuCache* cache : levels) {
    cache->sent().clear();
    cache->serve(*rest);
    rest = &cache->sent();
  }
  for (const LineRequest& request : *rest) {
    DramCounts& dram = dram_[request.account];
    (request.use == Use::read ? dram.read_bytes : dram.write_bytes) += 1U << request.line_shift;
  }
}

void CpuHierarchy::finish() {
  pass_down();
  pipe_.send(for_shared_);
  pipe_.drain();
  for (CpuCache* cache : below_) cache->sent().clear();
}

void CpuHierarchy::flush() {
  begin_sharing();
  finish();
  for (uint32_t core = 0; core < cores_.size(); ++core) {
    if (cores_[core].empty()) continue;
    switch_to(core);
    for (size_t level = 0; level < private_levels_; ++level) {
      cores_[core][level].flush();
      pass_down(level);
    }
  }
  finish();
  for (size_t level = 0; level < shared_.size(); ++level) {
    CpuCache& cache = shared_[level];
    cache.sent().clear();
    cache.flush();
    serve_below(cache.sent(), std::span(below_).last(shared_.size() - 1 - level));
  }
}

ReuseHistogram CpuHierarchy::reuse(size_t level) const {
  if (level >= private_levels_) return shared_[level - private_levels_].reuse();
  ReuseHistogram sum;
  for (const Core& core : cores_) {
    if (!core.empty()) sum += core[level].reuse();
  }
  return sum;
}

}  // namespace perfcast::cachesim
