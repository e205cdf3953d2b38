#include "sched/threads/strides.h"

namespace perfcast::sched {

void StrideDetector::add(uint64_t address, int64_t stride, uint64_t count) {
  Depth& own = depths_[0];
  for (; count > 0 && (own.length < 2 || address != own.next || stride != own.stride); --count) {
    add(address);
    address += stride;
  }
  own.next += count * stride;
  own.length += count;
}

void StrideDetector::turn(size_t depth, uint64_t address) {
  Depth& own = depths_[depth];
  if (own.length == 1) {
    own.stride = address - own.first;
    own.next = address + own.stride;
    own.length = 2;
    return;
  }
  if (own.length > 0) {
    close(depth);
  } else if (depth == 0) {
    first_address_ = address;
  }
  own.first = address;
  own.length = 1;
}

void StrideDetector::close(size_t depth) {
  Depth& own = depths_[depth];
  own.all += own.length;
  if (own.length < 3) return;  // any two addresses are a stretch
  if (own.stride != own.best && own.lead < own.length) {
    own.best = own.stride;
    own.lead = own.covered = own.stretches = 0;
  }
  if (own.stride != own.best) {
    own.lead -= own.length;
    return;
  }
  own.lead += own.length;
  own.covered += own.length;
  ++own.stretches;
  if (depth + 1 < depths_.size()) add(depth + 1, own.first);
}

std::vector<StrideLoop> StrideDetector::loops() const {
  StrideDetector closed = *this;
  std::vector<StrideLoop> loops;
  for (size_t depth = 0; depth < depths_.size(); ++depth) {
    closed.close(depth);
    const Depth& own = closed.depths_[depth];
    if (own.covered == 0 || 4 * own.covered < 3 * own.all) break;
    loops.push_back({own.best, static_cast<double>(own.covered) / own.stretches});
  }
  return loops;
}

}  // namespace perfcast::sched
