#include "cachesim/cpu_cache.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace perfcast::cachesim {

namespace {

// Whether many requests are far from all the recent ones. It looks at only a few.
bool is_scattered(std::span<const LineRequest> requests) {
  constexpr size_t window = 16;
  if (requests.size() < 2 * window) return false;
  size_t near = 0;
  for (size_t i = window; i < 2 * window; ++i) {
    near += std::ranges::any_of(requests.subspan(i - window, window),
                                [&](const LineRequest& other) {
                                  return (requests[i].address - other.address + 128) <= 256;
                                })
                ? 1
                : 0;
  }
  return 4 * near < 3 * window;
}

}  // namespace

using machines::Prefetcher;

CpuCache::CpuCache(const machines::CpuLevel& level, std::vector<Tally>& tallies, uint64_t seed,
                   uint64_t reuse_depth)
    : tallies_(tallies),
      shift_(std::countr_zero(level.line)),
      has_fast_path_(LruCache::supports(level) && level.write_fetch &&
                     !level.prefetcher.enabled() && reuse_depth == 0),
      level_(level) {
  level_.sector = level.line;
  if (LruCache::supports(level)) {
    lru_.emplace(level_);
  } else {
    general_.emplace(level_, seed);
  }
  if (reuse_depth > 0) reuse_.emplace(reuse_depth);
}

void CpuCache::access(const CpuStream& stream, uint64_t address, uint32_t size) {
  if (written_bytes_ != nullptr && stream.use != Use::read) {
    sent_.push_back({address, stream.account, Use::invalidate, shift_});
    written_bytes_->push_back(bytes_of(address, size));
  }
  count_and_use(address, size, stream.account, stream.use);
}

void CpuCache::serve(std::span<const LineRequest> requests) {
  while (!requests.empty()) {
    const auto some = requests.first(std::min<size_t>(requests.size(), 4096));
    size_t done = 0;
    if (has_fast_path_) {
      const bool ahead = is_scattered(some);
      switch (lost_.empty() ? lru_->shape() : 0) {
        case 8: done = ahead ? serve_fast<8, true>(some) : serve_fast<8, false>(some); break;
        case 16: done = ahead ? serve_fast<16, true>(some) : serve_fast<16, false>(some); break;
        default: done = ahead ? serve_fast<0, true>(some) : serve_fast<0, false>(some);
      }
    }
    for (; done < some.size(); ++done) serve_one(some[done]);
    requests = requests.subspan(done);
  }
}

// Stops at a request for a line of another size. Only shape 0 looks for coherence misses.
template <unsigned shape, bool looks_ahead>
[[gnu::noinline]] size_t CpuCache::serve_fast(std::span<const LineRequest> requests) {
  constexpr ptrdiff_t ahead = 12;
  LruCache& lru = *lru_;
  Tally* const tallies = tallies_.data();
  const uint16_t shift = shape != 0 ? 6 : shift_;
  const bool is_large = level_.size >> shift > 16384;
  const Stamp start = lru.take_ticks(requests.size());
  lru.shadow().toggle(start, requests.size());
  Stamp now = start;
  LineRequest* out = room_for(2 * requests.size());
  const LineRequest* next = requests.data();
  const LineRequest* const end = next + requests.size();
  for (; next != end && next->line_shift == shift; ++next) {
    if (looks_ahead && end - next > ahead) {
      lru.prefetch_stamp(next[ahead].address >> shift);
      if (is_large) lru.prefetch_set<shape>(next[ahead].address >> shift);
    }
    const auto serve_as = [&](Use use) __attribute__((always_inline)) {
      tallies[next->account].count(use, 1);
      lru.access_at<shape>(next->address >> shift, use == Use::read ? no_writer : next->account,
                           now, [&](Cause cause, uint64_t victim, uint32_t writer) {
                             if (shape == 0 && !lost_.empty())
                               cause = with_coherence(cause, next->address, 1, next->account);
                             tallies[next->account].count(use, cause);
                             write_back(victim, writer, shift, tallies, out);
                             if (use == Use::write_back) return;
                             *out = *next;
                             out++->use = Use::read;
                           });
      now += tick;
    };
    if (next->use == Use::read) {
      serve_as(Use::read);
    } else if (next->use == Use::write_back) {
      serve_as(Use::write_back);
    } else if (next->use == Use::invalidate) {
      *out++ = *next;
    } else {
      serve_as(next->use);
    }
  }
  lru.shadow().toggle(now, requests.size() - (now - start) / tick);
  sent_.resize(out - sent_.data());
  return next - requests.data();
}

void CpuCache::serve_one(const LineRequest& request) {
  const auto [address, account, use, shift] = request;
  if (use == Use::invalidate) return sent_.push_back(request);
  if (use == Use::write_back && shift < shift_) {
    tallies_[account].count(Use::write, 1);
    return use_line(address, 1, account, Use::write);
  }
  if (shift <= shift_) return count_and_use(address, 1, account, use);
  for (uint64_t offset = 0; offset >> shift == 0; offset += level_.line)
    count_and_use((address >> shift << shift) + offset, 1, account, use);
}

void CpuCache::count_and_use(uint64_t address, uint32_t size, uint32_t account, Use use) {
  tallies_[account].count(use, 1);
  if (use == Use::update && !lru_) {
    use_line(address, size, account, Use::read);
    use_line(address, size, account, Use::write);
  } else {
    use_line(address, size, account, use);
  }
  if (use != Use::write_back && level_.prefetcher.enabled()) train_prefetcher(address, account);
}

void CpuCache::use_line(uint64_t address, uint32_t size, uint32_t account, Use use) {
  const uint64_t line = address >> shift_;
  const bool reads = use == Use::read || use == Use::update;
  if (reuse_ && (reads || level_.write_allocates())) reuse_->access(line, 1, reads ? 1 : 0);
  const auto count_miss = [&](Cause cause) {
    ++events_;
    tallies_[account].count(use, with_coherence(cause, address, size, account));
  };
  if (lru_) {
    return lru_->access(line, use == Use::read ? no_writer : account,
                        [&](Cause cause, uint64_t victim, uint32_t writer) {
                          count_miss(cause);
                          write_back(victim, writer);
                          if (reads || (use == Use::write && level_.write_fetch))
                            sent_.push_back({address, account, Use::read, shift_});
                        });
  }
  if (reads && general_->try_read(line, 1) != nullptr) return;
  const Outcome outcome = reads ? general_->read(line, 1) : general_->write(line, 1, account);
  if (outcome.missed != 0) {
    count_miss(outcome.cold != 0       ? Cause::cold
               : outcome.conflict != 0 ? Cause::conflict
                                       : Cause::capacity);
  }
  if (outcome.evicted.sectors != 0) write_back(outcome.evicted.line, outcome.evicted.writer);
  if (outcome.fetch != 0 && use != Use::write_back)
    sent_.push_back({address, account, Use::read, shift_});
  if (outcome.passes) sent_.push_back({address, account, use, shift_});
}

void CpuCache::write_back(uint64_t line, uint32_t writer) {
  if (writer == no_writer) return;
  LineRequest* out = room_for(1);
  write_back(line, writer, shift_, tallies_.data(), out);
}

void CpuCache::flush() {
  if (!lru_)
    return general_->flush([&](const WriteBack& dirty) { write_back(dirty.line, dirty.writer); });
  for (const uint64_t line : lru_->dirty_lines()) write_back(line, lru_->clean(line));
}

void CpuCache::train_prefetcher(uint64_t address, uint32_t account) {
  Tally& tally = tallies_[account];
  const int64_t lines = (address >> shift_) - (tally.last_address >> shift_);
  if (lines == 0) return;
  ++events_;
  const int64_t line = level_.line;
  const int64_t distance = level_.prefetcher.distance;
  // To a neighbour, the step is a whole line, wherever in it the elements happen to begin.
  const int64_t step = std::abs(lines) == 1 ? lines * line : address - tally.last_address;
  tally.last_address = address;
  if (level_.prefetcher.kind == Prefetcher::Kind::next_line) {
    for (int64_t ahead = 1; ahead <= distance; ++ahead) prefetch(address + ahead * line, account);
  } else if (std::exchange(tally.last_step, step) == step) {
    prefetch(address + distance * step, account);
  }
}

void CpuCache::prefetch(uint64_t address, uint32_t account) {
  const uint64_t line = address >> shift_;
  if (address >= address_limit || has(line)) return;
  ++tallies_[account].prefetches;
  if (!lost_.empty()) lost_.erase(line);
  if (reuse_) reuse_->access(line, 1, 0);
  if (lru_) {
    lru_->access(line, no_writer,
                 [&](Cause, uint64_t victim, uint32_t writer) { write_back(victim, writer); });
  } else if (const WriteBack victim = general_->read(line, 1).evicted; victim.sectors != 0) {
    write_back(victim.line, victim.writer);
  }
  sent_.push_back({address, account, Use::read, shift_});
}

uint64_t CpuCache::bytes_of(uint64_t address, uint32_t size) const {
  const unsigned unit = std::max<unsigned>(shift_, 6) - 6;
  const uint64_t offset = address & (level_.line - 1);
  return (uint64_t{2} << ((offset + size - 1) >> unit)) - (uint64_t{1} << (offset >> unit));
}

uint64_t CpuCache::bytes_of(const CpuStream& stream, uint64_t address, uint64_t uses) const {
  if (stream.stride == 0) return bytes_of(address, stream.size);
  if (stream.stride == stream.size) return bytes_of(address, uses * stream.size);
  uint64_t bytes = 0;
  for (uint64_t use = 0; use < uses; ++use)
    bytes |= bytes_of(address + use * stream.stride, stream.size);
  return bytes;
}

Cause CpuCache::with_coherence(Cause cause, uint64_t address, uint32_t size, uint32_t account) {
  const auto lost = lost_.empty() ? lost_.end() : lost_.find(address >> shift_);
  if (lost == lost_.end()) return cause;
  if ((lost->second & bytes_of(address, size)) == 0) ++tallies_[account].false_sharing;
  lost_.erase(lost);
  return Cause::coherence;
}

void CpuCache::snoop(const LineRequest& request, uint64_t bytes, LineRequests& write_backs) {
  const uint64_t first = request.address >> request.line_shift << request.line_shift;
  const uint64_t last = first + (uint64_t{1} << request.line_shift) - 1;
  const bool invalidates = request.use == Use::invalidate;
  for (uint64_t line = first >> shift_; line <= last >> shift_; ++line) {
    if (!has(line)) {
      if (!invalidates || lost_.empty()) continue;
      if (const auto lost = lost_.find(line); lost != lost_.end()) lost->second |= bytes;
      continue;
    }
    const uint32_t writer = lru_ ? lru_->clean(line) : general_->clean(line).value_or(no_writer);
    if (writer != no_writer) {
      ++tallies_[writer].write_backs;
      write_backs.push_back({line << shift_, writer, Use::write_back, shift_});
    }
    if (!invalidates) continue;
    lru_ ? lru_->invalidate(line) : general_->invalidate(line);
    lost_[line] = bytes;
  }
}

}  // namespace perfcast::cachesim
