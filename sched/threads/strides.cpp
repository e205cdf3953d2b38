#include "sched/threads/strides.h"

namespace perfcast::sched {

void StrideDetector::add(uint64_t address, int64_t stride, uint64_t count) {
  Depth& state = depths_[0];
  for (; count > 0 && (state.length < 2 || address != state.next || stride != state.stride);
       --count) {
    add(address);
    address += stride;
  }
  state.next += count * stride;
  state.length += count;
}

void StrideDetector::start_stretch(size_t depth, uint64_t address) {
  Depth& state = depths_[depth];
  if (state.length == 1) {
    state.stride = address - state.first;
    state.next = address + state.stride;
    state.length = 2;
    return;
  }
  if (state.length > 0) {
    close_stretch(depth);
  } else if (depth == 0) {
    first_address_ = address;
  }
  state.first = address;
  state.length = 1;
}

void StrideDetector::close_stretch(size_t depth) {
  Depth& state = depths_[depth];
  state.all += state.length;
  if (state.length < 3) return;  // any two addresses are a stretch
  if (state.stride != state.best && state.lead < state.length) {
    state.best = state.stride;
    state.lead = state.covered = state.stretches = 0;
  }
  if (state.stride != state.best) {
    state.lead -= state.length;
    return;
  }
  state.lead += state.length;
  state.covered += state.length;
  ++state.stretches;
  if (depth + 1 < depths_.size()) add(depth + 1, state.first);
}

std::vector<StrideLoop> StrideDetector::loops() const {
  StrideDetector closed = *this;
  std::vector<StrideLoop> loops;
  for (size_t depth = 0; depth < depths_.size(); ++depth) {
    closed.close_stretch(depth);
    const Depth& state = closed.depths_[depth];
    if (state.covered == 0 || 4 * state.covered < 3 * state.all) break;
    loops.push_back({state.best, static_cast<double>(state.covered) / state.stretches});
  }
  return loops;
}

}  // namespace perfcast::sched
