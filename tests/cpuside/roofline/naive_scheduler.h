// The model with no cleverness: it tries one cycle after another, and forgets nothing.
#pragma once

#include <algorithm>
#include <cmath>
#include <list>

#include "cpuside/roofline/dag/dag.h"
#include "cpuside/roofline/model/result.h"

namespace perfcast::roofline {

class NaiveScheduler {
  using Unit = machines::Unit;
  using Buffer = machines::Buffer;

 public:
  explicit NaiveScheduler(const machines::Core& core) : core_(core) {}

  void take(const Node& node) {
    uint64_t ready = 0;
    for (const uint32_t operand : node.operands) ready = std::max(ready, ready_[operand]);
    const std::map<Opcode, Unit> units{{Opcode::add, Unit::add},
                                       {Opcode::multiply, Unit::multiply},
                                       {Opcode::divide, Unit::divide},
                                       {Opcode::integer, Unit::integer}};
    if (node.opcode == Opcode::load || node.opcode == Opcode::store) {
      ready = access(node, ready);
    } else if (units.contains(node.opcode) && core_.unit(units.at(node.opcode)).exists) {
      const Unit unit = units.at(node.opcode);
      enter();
      const Placed placed =
          place(unit, node.lanes, std::max(ready, front_), core_.unit(unit).ports);
      retire(placed, placed.issue);
      ready = placed.end;
    }
    ready_[node.result] = ready;
  }

  Schedule finish() {
    for (uint64_t cycle = 0; cycle < result_.cycles; ++cycle)
      ++result_.activities[activity_[cycle]];
    return result_;
  }

 private:
  struct Placed {
    Unit unit;
    uint64_t issue, hold, end;
    int port;
  };

  // Entries leave at these times.
  std::vector<uint64_t>& entries(Buffer buffer) { return entries_[static_cast<size_t>(buffer)]; }
  bool is_full(Buffer buffer, uint64_t cycle) {
    const uint64_t size = buffer == Buffer::reorder && core_.in_order ? 1 : core_.buffer(buffer);
    return size != 0 && std::cmp_greater_equal(
                            std::ranges::count_if(entries(buffer),
                                                  [&](uint64_t leaves) { return leaves > cycle; }),
                            size);
  }

  void enter() {
    for (bool first = true;; first = false, ++front_, entered_ = 0) {
      const bool station_full = is_full(Buffer::reservation, front_);
      const bool reorder_full = is_full(Buffer::reorder, front_);
      if (!station_full && !reorder_full && (core_.fetch == 0 || entered_ < core_.fetch)) break;
      if (!first)
        activity_[front_] |= stalling(station_full ? Buffer::reservation : Buffer::reorder);
    }
    ++entered_;
  }

  uint64_t wait_for(Buffer buffer) {
    uint64_t cycle = front_;
    for (; is_full(buffer, cycle); ++cycle) activity_[cycle] |= stalling(buffer);
    return cycle;
  }

  Placed place(Unit unit, double width, uint64_t cycle, unsigned ports) {
    const machines::ExecutionUnit& figures = core_.unit(unit);
    const double rate =
        figures.throughput * (unit == Unit::l1_load ? std::max(1U, figures.lanes) : 1);
    const uint64_t hold = rate == 0 ? 1 : static_cast<uint64_t>(std::ceil(width / rate));
    if (!core_.uses_ports) ports = 0;
    int port = -1;
    for (;; ++cycle) {
      bool fits = true;
      for (uint64_t c = cycle; c < cycle + hold && figures.lanes != 0; ++c)
        fits = fits && held_[{unit, c}] < figures.lanes;
      const unsigned free = ports & ~ports_[cycle];
      port = free == 0 ? -1 : std::countr_zero(free);
      if (fits && (ports == 0 || port >= 0)) break;
    }
    const Placed placed{unit, cycle, hold, cycle + std::max<uint64_t>(hold, figures.latency), port};
    if (port >= 0) {
      ports_[cycle] |= 1U << port;
      ++result_.port_uses[port];
    }
    for (uint64_t c = cycle; c < placed.end; ++c) {
      activity_[c] |= spanning(unit) | (c < cycle + hold ? issuing(unit) : 0);
      if (c < cycle + hold) ++held_[{unit, c}];
    }
    uint32_t& most = result_.units[static_cast<size_t>(unit)].max_occupancy;
    most = std::max(most, ++issued_[{unit, cycle}]);
    return placed;
  }

  void retire(const Placed& placed, uint64_t leaves_station) {
    ++result_.units[static_cast<size_t>(placed.unit)].nodes;
    result_.cycles = std::max(result_.cycles, placed.end);
    entries(Buffer::reservation).push_back(leaves_station);
    entries(Buffer::reorder).push_back(core_.in_order ? placed.issue : result_.cycles);
  }

  uint32_t level_of(uint64_t line) {
    const auto found = std::ranges::find(stack_, line);
    const uint64_t distance = std::distance(stack_.begin(), found) + 1;
    uint32_t level = 1;
    while (level < 4 &&
           (found == stack_.end() || distance * core_.line > core_.cache_bytes[level - 1]))
      ++level;
    return prefetched_.contains(line) ? std::min(level, prefetched_[line]) : level;
  }
  static Unit channel(uint32_t level) {
    return std::array{Unit::l1_load, Unit::l2, Unit::l3, Unit::memory}[level - 1];
  }
  double moved(Unit unit, double bytes) const {
    return std::ceil(bytes / core_.unit(unit).granularity) * core_.unit(unit).granularity;
  }

  // Accesses here do not straddle lines.
  uint64_t access(const Node& node, uint64_t ready) {
    enter();
    const bool loads = node.opcode == Opcode::load;
    const uint64_t line = node.address / core_.line;
    const uint32_t level = level_of(line);
    stack_.remove(line);
    stack_.push_front(line);
    prefetched_.erase(line);
    const Unit unit = level == 1 && !loads ? Unit::l1_store : channel(level);
    const Buffer queue = loads ? Buffer::load : Buffer::store;
    uint64_t admitted = wait_for(queue);
    if (loads && level > 1) admitted = std::max(admitted, wait_for(Buffer::line_fill));
    ready = std::max({ready, admitted, line_ready_[line]});
    for (uint64_t byte = 0; loads && byte < node.bytes; ++byte)
      ready = std::max(ready, stored_[node.address + byte]);
    if (core_.x86_ordering) ready = std::max({ready, last_load_, loads ? 0 : last_store_});
    while (core_.agus != 0 && agus_[ready] == core_.agus) ++ready;
    ++agus_[ready];
    const Placed placed = place(unit, moved(unit, node.bytes), ready,
                                core_.unit(loads ? Unit::l1_load : Unit::l1_store).ports);
    (loads ? last_load_ : last_store_) = placed.issue;
    entries(queue).push_back(placed.end);
    if (loads && level > 1) entries(Buffer::line_fill).push_back(placed.end);
    retire(placed, core_.buffer(queue) != 0 ? admitted : placed.issue);
    if (level > 1 && core_.unit(unit).latency > core_.unit(Unit::l1_load).latency)
      line_ready_[line] = placed.end;
    for (uint64_t byte = 0; !loads && byte < node.bytes; ++byte)
      stored_[node.address + byte] = placed.issue + core_.store_forwarding;

    const uint32_t from = level_of(line + 1);
    if (core_.prefetcher.enabled() && level > core_.prefetcher.dispatch &&
        from >= core_.prefetcher.target && from > core_.prefetcher.level) {
      const Placed transfer =
          place(channel(from), moved(channel(from), core_.line), placed.issue, 0);
      const int64_t gained =
          transfer.end - transfer.issue - core_.unit(channel(core_.prefetcher.level)).latency;
      line_ready_[line + 1] =
          std::max(line_ready_[line + 1], transfer.issue + std::max<int64_t>(gained, 0));
      prefetched_[line + 1] = core_.prefetcher.level;
    }
    return placed.end;
  }

  machines::Core core_;
  Schedule result_;
  uint64_t front_ = 0, entered_ = 0, last_load_ = 0, last_store_ = 0;
  std::map<uint64_t, uint64_t> ready_, line_ready_, stored_, agus_, activity_;
  std::map<uint64_t, uint32_t> ports_, prefetched_;
  std::map<std::pair<Unit, uint64_t>, uint32_t> held_, issued_;
  std::array<std::vector<uint64_t>, machines::buffer_count> entries_;
  std::list<uint64_t> stack_;
};

}  // namespace perfcast::roofline
