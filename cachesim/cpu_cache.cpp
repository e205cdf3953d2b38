#include "cachesim/cpu_cache.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace perfcast::cachesim {

using machines::Prefetcher;
using machines::WritePolicy;

CpuCache::CpuCache(const machines::CpuLevel& level, std::vector<Tally>& tallies, uint64_t seed,
                   uint64_t reuse_depth)
    : tallies_(tallies),
      shift_(std::countr_zero(level.line)),
      plain_(LruCache::suits(level) && level.prefetcher == Prefetcher::none && reuse_depth == 0),
      level_(level) {
  level_.sector = level.line;
  if (LruCache::suits(level)) {
    lru_.emplace(level_);
  } else {
    general_.emplace(level_, seed);
  }
  if (reuse_depth > 0) reuse_.emplace(reuse_depth);
}

void CpuCache::access_in_general(const CpuStream& stream, uint64_t address, uint32_t size) {
  if (stream.reads) use(address, size, stream.account, Kind::read);
  if (stream.writes) use(address, size, stream.account, Kind::write);
  learn(address, stream.account);
}

void CpuCache::serve(std::span<const LineRequest> requests) {
  for (const LineRequest& request : requests) {
    const auto [address, account, kind, shift] = request;
    if (!plain_ || shift != shift_ || kind == Kind::claim) [[unlikely]] {
      serve_in_general(request);
    } else if (kind == Kind::read) {
      ++tallies_[account].uses[0];
      lru_->access(address >> shift, no_writer, on_miss(address, 1, account, false));
    } else {
      ++tallies_[account].uses[1];
      lru_->access(address >> shift, account,
                   on_miss(address, 1, account, true, kind == Kind::write_back));
    }
  }
}

void CpuCache::serve_in_general(const LineRequest& request) {
  if (request.kind == Kind::claim) return sent_.push_back(request);
  const bool is_part = request.kind == Kind::write_back && request.line_shift < shift_;
  const auto serve_line = [&](uint64_t address) {
    ++tallies_[request.account].uses[request.kind == Kind::read ? 0 : 1];
    use(address, 1, request.account, is_part ? Kind::write : request.kind);
    if (request.kind != Kind::write_back) learn(address, request.account);
  };
  if (request.line_shift <= shift_) return serve_line(request.address);
  const uint64_t first = request.address >> request.line_shift << request.line_shift;
  for (uint64_t offset = 0; offset >> request.line_shift == 0; offset += level_.line)
    serve_line(first + offset);
}

void CpuCache::use(uint64_t address, uint32_t size, uint32_t account, Kind kind) {
  const uint64_t line = address >> shift_;
  const bool writes = kind != Kind::read;
  const bool whole = kind == Kind::write_back;
  if (reuse_ &&
      (!writes || level_.write == WritePolicy::back || level_.write == WritePolicy::through))
    reuse_->access(line, 1, writes ? 0 : 1);
  if (lru_)
    return lru_->access(line, writes ? account : no_writer,
                        on_miss(address, size, account, writes, whole));
  if (!writes && general_->try_read(line, 1) != nullptr) return;
  const Outcome outcome = writes ? general_->write(line, 1, account) : general_->read(line, 1);
  if (outcome.missed != 0) {
    count_miss(address, size, account, writes,
               outcome.cold != 0       ? Cause::cold
               : outcome.conflict != 0 ? Cause::conflict
                                       : Cause::capacity);
  }
  if (outcome.evicted.sectors != 0) write_back(outcome.evicted.line, outcome.evicted.writer);
  if (outcome.fetch != 0 && !whole) send(address, account, Kind::read);
  if (outcome.passes) send(address, account, kind);
}

void CpuCache::learn(uint64_t address, uint32_t account) {
  if (level_.prefetcher == Prefetcher::none) return;
  Tally& tally = tallies_[account];
  const int64_t lines = (address >> shift_) - (tally.last_address >> shift_);
  if (lines == 0) return;
  ++events_;
  const int64_t line = level_.line;
  const int64_t distance = level_.prefetch_distance;
  // To a neighbour, the step is a whole line, wherever in it the elements happen to begin.
  const int64_t step = std::abs(lines) == 1 ? lines * line : address - tally.last_address;
  tally.last_address = address;
  if (level_.prefetcher == Prefetcher::next_line) {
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
  send(address, account, Kind::read);
}

uint64_t CpuCache::bytes_of(uint64_t address, uint32_t size) const {
  const unsigned unit = std::max<unsigned>(shift_, 6) - 6;
  const uint64_t offset = address & (level_.line - 1);
  return (uint64_t{2} << ((offset + size - 1) >> unit)) - (uint64_t{1} << (offset >> unit));
}

void CpuCache::claim(uint64_t address, uint32_t account, uint64_t bytes) {
  send(address, account, Kind::claim);
  claims_->push_back(bytes);
}

bool CpuCache::was_lost(uint64_t address, uint32_t size, Tally& tally) {
  const auto lost = lost_.find(address >> shift_);
  if (lost == lost_.end()) return false;
  if ((lost->second & bytes_of(address, size)) == 0) ++tally.false_sharing;
  lost_.erase(lost);
  return true;
}

void CpuCache::yield(const LineRequest& request, uint64_t bytes, LineRequests& write_backs) {
  const uint64_t first = request.address >> request.line_shift << request.line_shift;
  const uint64_t last = first + (uint64_t{1} << request.line_shift) - 1;
  const bool claims = request.kind == Kind::claim;
  for (uint64_t line = first >> shift_; line <= last >> shift_; ++line) {
    if (!has(line)) {
      if (!claims || lost_.empty()) continue;
      if (const auto lost = lost_.find(line); lost != lost_.end()) lost->second |= bytes;
      continue;
    }
    const uint32_t writer = lru_ ? lru_->clean(line) : general_->clean(line).value_or(no_writer);
    if (writer != no_writer) {
      ++tallies_[writer].write_backs;
      write_backs.push_back({line << shift_, writer, Kind::write_back, shift_});
    }
    if (!claims) continue;
    lru_ ? lru_->invalidate(line) : general_->invalidate(line);
    lost_[line] = bytes;
  }
}

}  // namespace perfcast::cachesim
