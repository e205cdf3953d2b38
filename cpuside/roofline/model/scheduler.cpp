#include "cpuside/roofline/model/scheduler.h"

namespace perfcast::roofline {
namespace {

using machines::Buffer;
using machines::Unit;
using trace::Node;
using trace::Work;

constexpr uint32_t memory_level = 4;

Unit channel_of(uint32_t level) {
  return level == 1 ? Unit::l1_load
                    : static_cast<Unit>(static_cast<unsigned>(Unit::l2) + level - 2);
}

// From Work::add to Work::call.
constexpr std::array unit_of_work{Unit::add,
                                  Unit::multiply,
                                  Unit::fma,
                                  Unit::divide,
                                  Unit::square_root,
                                  Unit::shuffle,
                                  Unit::blend,
                                  Unit::move,
                                  Unit::convert,
                                  Unit::integer,
                                  Unit::integer_multiply,
                                  Unit::integer_divide,
                                  Unit::branch,
                                  Unit::call};

Unit unit_of(Work work) { return unit_of_work[static_cast<size_t>(work) - 1]; }

uint32_t bytes_moved(const Node& node, const machines::Core& core, Unit unit) {
  const uint32_t step = core.unit(unit).granularity;
  const uint32_t bytes = core.word != 0 ? core.word * node.lanes : node.bytes;
  return bytes <= step ? step : (bytes + step - 1) / step * step;
}

}  // namespace

Activity units_for(const Node& node, const machines::Core& core) {
  if (node.work == Work::forward || node.work >= Work::load) return 0;
  if (node.work == Work::move && node.fused) return issuing(Unit::registers);
  const Unit unit = unit_of(node.work);
  if (core.unit(unit).exists) return issuing(unit);
  if (unit == Unit::fma) return issuing(Unit::multiply) | issuing(Unit::add);
  return unit == Unit::square_root ? issuing(Unit::divide) : 0;
}

[[gnu::always_inline]] inline void Scheduler::Entries::hold_earliest_until(uint64_t time) {
  uint64_t* times = times_.data();
  const size_t mask = mask_;
  times[first_ & mask] = 0;  // so that the search ends here
  size_t hole = first_++ + size_;
  for (; times[(hole - 1) & mask] > time; --hole) times[hole & mask] = times[(hole - 1) & mask];
  times[hole & mask] = time;
}

Scheduler::Scheduler(const machines::Core& core)
    : timetable_(core), reorder_(core.in_order ? 1 : core.buffer(Buffer::reorder)) {
  become(core);
  for (size_t buffer = 0; buffer < buffers_.size(); ++buffer)
    buffers_[buffer] = Entries(core.buffers[buffer]);
}

void Scheduler::become(const machines::Core& core) {
  core_ = core;
  timetable_.change(core);
  for (size_t level = 0; level < cache_lines_.size(); ++level)
    cache_lines_[level] = core.cache_bytes[level] / core.line;
}

[[gnu::always_inline]] inline void Scheduler::fetch(bool takes_slot) {
  uint64_t cycle = front_ + (takes_slot && core_.fetch != 0 && entered_ == core_.fetch ? 1 : 0);
  uint64_t idle_from = front_ + 1;
  const auto wait = [&](Buffer buffer, uint64_t free_at) {
    if (free_at <= cycle) return;
    timetable_.stall(buffer, idle_from, free_at);
    idle_from = cycle = free_at;
  };
  wait(Buffer::reservation, buffers_[static_cast<size_t>(Buffer::reservation)].earliest());
  if (!reorder_.empty()) wait(Buffer::reorder, reorder_[oldest_]);
  if (const uint64_t latest = std::max(schedule_.cycles, prefetches_end_);
      latest > cycle + window_cycles) [[unlikely]] {
    cycle = latest - window_cycles;
    schedule_.window_reached = true;
  }
  if (cycle != front_) {
    front_ = cycle;
    entered_ = 0;
    timetable_.close_before(cycle);
  }
  entered_ += takes_slot ? 1 : 0;
  schedule_.fetched += takes_slot ? 1 : 0;
}

// When the node can have an entry.
[[gnu::always_inline]] inline uint64_t Scheduler::wait_for(Buffer buffer) {
  const uint64_t free_at = buffers_[static_cast<size_t>(buffer)].earliest();
  if (free_at <= front_) return front_;
  timetable_.stall(buffer, front_, free_at);
  return free_at;
}

[[gnu::always_inline]] inline void Scheduler::hold(Buffer buffer, uint64_t from, uint64_t until) {
  Entries& entries = buffers_[static_cast<size_t>(buffer)];
  schedule_.entry_cycles[static_cast<size_t>(buffer)] += until - from;
  if (entries.exists() && until > front_) entries.hold_earliest_until(until);
}

[[gnu::always_inline]] inline uint32_t Scheduler::cycles_held(Unit unit, const Node& node) const {
  const machines::ExecutionUnit& figures = core_.unit(unit);
  if (figures.throughput == 0) return 1;
  double rate = figures.throughput;
  uint32_t width = unit == Unit::shuffle || unit == Unit::blend ? 1 : node.lanes;
  if (is_channel(unit) || unit == Unit::registers) {
    width = bytes_moved(node, core_, unit);
    if (unit == Unit::l1_load && figures.lanes != 0) rate *= figures.lanes;
  } else if (core_.vector_bytes != 0) {
    width = node.bytes <= core_.vector_bytes
                ? 1
                : (node.bytes + core_.vector_bytes - 1) / core_.vector_bytes;
  }
  // A throughput of 0.3333 means a third.
  return width <= rate ? 1 : static_cast<uint32_t>(width / rate + 0.99);
}

[[gnu::always_inline]] inline Scheduler::Placed Scheduler::place(Unit unit, const Node& node,
                                                                 uint64_t earliest,
                                                                 uint16_t ports) {
  const uint32_t held = cycles_held(unit, node);
  const uint32_t length = std::max(held, core_.unit(unit).latency);
  const uint64_t issue =
      timetable_.book(unit, earliest, held, length, core_.uses_ports ? ports : 0, schedule_);
  return {issue, issue + length};
}

[[gnu::always_inline]] inline void Scheduler::retire(Unit unit, const Node& node, Placed placed,
                                                     uint64_t waits_until, Unit cause) {
  UnitUse& use = schedule_.units[static_cast<size_t>(unit)];
  LineUse& line = schedule_.instructions[node.instruction];
  ++use.nodes;
  ++line.nodes;
  use.ops += unit == Unit::shuffle || unit == Unit::blend ? 1 : node.lanes;
  const uint64_t longer = placed.end - std::min(placed.end, schedule_.cycles);
  schedule_.units[static_cast<size_t>(cause)].charged += longer;
  line.cycles += longer;
  schedule_.cycles += longer;
  hold(Buffer::reservation, front_, waits_until);
  const uint64_t leaves = core_.in_order ? placed.issue : schedule_.cycles;
  schedule_.entry_cycles[static_cast<size_t>(Buffer::reorder)] += leaves - front_;
  if (reorder_.empty()) return;
  reorder_[oldest_] = leaves;
  if (++oldest_ == reorder_.size()) oldest_ = 0;
}

uint64_t Scheduler::compute(Unit unit, const Node& node, uint64_t ready, unsigned flops) {
  fetch(true);
  const Placed placed = place(unit, node, std::max(ready, front_), core_.unit(unit).ports);
  retire(unit, node, placed, placed.issue, unit);
  schedule_.flops += flops * node.lanes;
  schedule_.instructions[node.instruction].flops += flops * node.lanes;
  return placed.end;
}

uint64_t Scheduler::operate(const Node& node, uint64_t ready) {
  if (node.work == Work::move && node.fused) {
    UnitUse& use = schedule_.units[static_cast<size_t>(Unit::registers)];
    ++use.nodes;
    use.ops += node.lanes;
    ready = std::max(ready, stores_.latest(node.address, node.bytes));
    if (core_.unit(Unit::registers).latency == 0) return ready;
    const Placed placed = place(Unit::registers, node, std::max(ready, front_), 0);
    prefetches_end_ = std::max(prefetches_end_, placed.end);
    return placed.end;
  }
  const Unit unit = unit_of(node.work);
  const unsigned flops = node.work == Work::fma ? 2 : node.work <= Work::square_root ? 1 : 0;
  if (core_.unit(unit).exists) return compute(unit, node, ready, flops);
  if (unit == Unit::square_root) return compute(Unit::divide, node, ready, 1);
  if (unit != Unit::fma) return ready;
  const uint64_t factors = std::max(ready_[node.operands[0]], ready_[node.operands[1]]);
  return compute(Unit::add, node, std::max(ready, compute(Unit::multiply, node, factors, 1)), 1);
}

uint32_t Scheduler::level_of(uint32_t line, uint32_t distance) const {
  uint32_t level = 1;
  while (level < memory_level && distance > cache_lines_[level - 1]) ++level;
  return lines_[line].prefetched != 0 ? std::min<uint32_t>(level, lines_[line].prefetched) : level;
}

void Scheduler::prefetch(const Location& location, uint32_t served_by, uint64_t trigger) {
  const uint32_t from = level_of(location.ahead, location.ahead_distance);
  if (served_by <= core_.prefetch_dispatch || from < core_.prefetch_target ||
      from <= core_.prefetch_level)
    return;
  const Unit unit = channel_of(from);
  const Node transfer{.bytes = static_cast<uint16_t>(core_.line)};
  const Placed placed = place(unit, transfer, trigger, 0);
  UnitUse& use = schedule_.units[static_cast<size_t>(unit)];
  ++use.prefetches;
  use.bytes += bytes_moved(transfer, core_, unit);
  prefetches_end_ = std::max(prefetches_end_, placed.end);
  // The access to it will add the latency of the level that it is brought to.
  const uint64_t last_leg = core_.unit(channel_of(core_.prefetch_level)).latency;
  Line& line = lines_[location.ahead];
  line.ready = std::max({line.ready, placed.issue, placed.end - std::min(placed.end, last_leg)});
  line.source = from;
  line.prefetched = core_.prefetch_level;
}

uint64_t Scheduler::access(const Node& node, const Location& location, uint64_t ready) {
  const bool loads = node.work == Work::load;
  fetch(!(loads && node.fused && core_.fuses_loads));
  Line& first = lines_[location.line];
  Line& last = lines_[location.last_line];
  uint32_t level = level_of(location.last_line, location.distance);
  first.prefetched = last.prefetched = 0;
  if (!loads && cache_lines_ == std::array<uint64_t, 3>{}) level = 1;  // as in ERM's example
  const Unit unit = level == 1 && !loads ? Unit::l1_store : channel_of(level);

  const Buffer queue = loads ? Buffer::load : Buffer::store;
  const bool fills = loads && level > 1;
  const uint64_t queued = wait_for(queue);
  const uint64_t admitted = fills ? std::max(queued, wait_for(Buffer::line_fill)) : queued;
  uint64_t earliest = std::max({ready, admitted, first.ready, last.ready});
  // What waits for its line is held up by the level that the line comes from.
  const Unit cause =
      first.ready == earliest && first.ready > front_ ? channel_of(first.source) : unit;
  if (loads && std::max<uint64_t>(first.stored, last.stored) > earliest)
    earliest = std::max(earliest, stores_.latest(node.address, node.bytes));
  if (core_.x86_ordering) earliest = std::max({earliest, last_load_, loads ? 0 : last_store_});
  if (core_.agus != 0) {
    earliest = timetable_.book_agu(earliest);
    ++schedule_.agu_uses;
  }
  const Placed placed =
      place(unit, node, earliest, core_.unit(loads ? Unit::l1_load : Unit::l1_store).ports);

  (loads ? last_load_ : last_store_) = placed.issue;
  hold(queue, queued, placed.end);
  if (fills) hold(Buffer::line_fill, admitted, placed.end);
  retire(unit, node, placed,
         buffers_[static_cast<size_t>(queue)].exists() ? admitted : placed.issue, cause);
  schedule_.memory_ops += node.lanes;
  schedule_.units[static_cast<size_t>(unit)].bytes += bytes_moved(node, core_, unit);
  if (level > 1 && core_.unit(unit).latency > core_.unit(Unit::l1_load).latency) {
    first.ready = last.ready = placed.end;
    first.source = last.source = level;
  }
  if (!loads) {
    const uint64_t forwards = placed.issue + core_.store_forwarding;
    stores_.store(node.address, node.bytes, forwards, front_);
    first.stored = std::max<uint64_t>(first.stored, forwards);
    last.stored = std::max<uint64_t>(last.stored, forwards);
  }
  if (location.ahead != Location::none) prefetch(location, level, placed.issue);
  return placed.end;
}

void Scheduler::run(const Batch& batch) {
  ready_.resize(batch.registers);
  schedule_.instructions.resize(batch.instructions);
  lines_.resize(batch.lines);
  const Location* location = batch.locations.data();
  for (const Node& node : batch.nodes) {
    uint64_t ready =
        std::max({ready_[node.operands[0]], ready_[node.operands[1]], ready_[node.operands[2]]});
    if (node.work == Work::load || node.work == Work::store) {
      ready = access(node, *location++, ready);
    } else if (node.work != Work::forward && node.work != Work::enter) {
      ready = operate(node, ready);
    }
    ready_[node.result] = ready;
    ready_[0] = 0;
  }
}

// Prefetches that nothing waited for do not lengthen the run, and their cycles beyond it are left
// out.
Schedule Scheduler::finish() {
  schedule_.activities = timetable_.finish(schedule_.cycles);
  return schedule_;
}

}  // namespace perfcast::roofline
