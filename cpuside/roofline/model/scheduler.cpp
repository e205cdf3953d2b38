// A node holds a lane for its width over the lane's throughput, rounded up. The width is 1 for each
// vector_bytes, or else its lanes; for an access it is its bytes, rounded up to the level's
// granularity. L1's load lanes pool their throughput. A node ends after its latency, or its hold if
// that is longer. It takes the lowest free port of its unit for one cycle, and an access first
// books an AGU.
//
// A node stays in the ROB until it and all before it have ended, and in the RS until it issues. An
// access leaves the RS once it has its entries in the LB, SB and LFB, which it keeps until its end.
// Only loads beyond L1 need the LFB. A stall is a cycle in which a full RS or ROB lets no node
// enter, or in which a node waits for one of the other buffers. Without a ROB, no node goes more
// than 2^20 cycles before the latest.
//
// Only the level that serves an access is charged, and a store holds it longer, for the write-back.
// With no cache, loads go to memory and stores to L1. An access waits for a slower miss on its
// line, and for a page walk if its page is not in the LRU TLB. A load issues no earlier than the
// last store to its bytes, plus store_forwarding. Under x86's ordering, a load issues no earlier
// than the load before it, and a store no earlier than any access before it. A prefetch books a
// transfer on its source's channel, and the line's next use is served by the level that it was
// brought to.

#include "cpuside/roofline/model/scheduler.h"

namespace perfcast::roofline {
namespace {

using machines::Buffer;
using machines::Unit;

constexpr uint32_t memory_level = 4;

Unit channel_of(uint32_t level) {
  return level == 1 ? Unit::l1_load
                    : static_cast<Unit>(static_cast<unsigned>(Unit::l2) + level - 2);
}

// The units of the opcodes from `add` to `call`.
constexpr std::array opcode_units{Unit::add,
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

Unit unit_of(Opcode opcode) { return opcode_units[static_cast<size_t>(opcode) - 1]; }

uint32_t bytes_moved(const Node& node, const machines::Core& core, Unit unit) {
  const uint32_t step = core.unit(unit).granularity;
  const uint32_t bytes = core.word != 0 ? core.word * node.lanes : node.bytes;
  return bytes <= step ? step : (bytes + step - 1) / step * step;
}

}  // namespace

Activity units_for(const Node& node, const machines::Core& core) {
  if (node.opcode == Opcode::forward || node.opcode >= Opcode::load) return 0;
  if (node.opcode == Opcode::move && node.fused) return issuing(Unit::registers);
  const Unit unit = unit_of(node.opcode);
  if (unit == Unit::square_root && core.shares_divider)
    return issuing(unit) | issuing(Unit::divide);
  if (core.unit(unit).exists) return issuing(unit);
  if (unit == Unit::fma) return issuing(Unit::multiply) | issuing(Unit::add);
  return unit == Unit::square_root ? issuing(Unit::divide) : 0;
}

[[gnu::always_inline]] inline void Scheduler::BufferEntries::hold_earliest_until(uint64_t time) {
  uint64_t* times = times_.data();
  const size_t mask = mask_;
  times[first_ & mask] = 0;  // so that the search ends here
  size_t hole = first_++ + size_;
  for (; times[(hole - 1) & mask] > time; --hole) times[hole & mask] = times[(hole - 1) & mask];
  times[hole & mask] = time;
}

Scheduler::Scheduler(const machines::Core& core)
    : table_(core),
      walkers_(core.tlb.walkers),
      reorder_(core.in_order ? 1 : core.buffer(Buffer::reorder)) {
  switch_core(core);
  for (size_t buffer = 0; buffer < buffers_.size(); ++buffer)
    buffers_[buffer] = BufferEntries(core.buffers[buffer]);
}

void Scheduler::switch_core(const machines::Core& core) {
  core_ = core;
  table_.switch_core(core);
  for (size_t level = 0; level < cache_lines_.size(); ++level)
    cache_lines_[level] = core.cache_bytes[level] / core.line;
}

[[gnu::always_inline]] inline void Scheduler::fetch(bool takes_slot) {
  uint64_t cycle =
      fetch_cycle_ + (takes_slot && core_.fetch != 0 && entered_ == core_.fetch ? 1 : 0);
  uint64_t idle_from = fetch_cycle_ + 1;
  const auto wait = [&](Buffer buffer, uint64_t free_at) {
    if (free_at <= cycle) return;
    table_.stall(buffer, idle_from, free_at);
    idle_from = cycle = free_at;
  };
  wait(Buffer::reservation, buffers_[static_cast<size_t>(Buffer::reservation)].earliest());
  if (!reorder_.empty()) wait(Buffer::reorder, reorder_[oldest_]);
  if (const uint64_t latest = std::max(schedule_.cycles, prefetches_end_);
      latest > cycle + window_cycles) [[unlikely]] {
    cycle = latest - window_cycles;
    schedule_.window_reached = true;
  }
  if (cycle != fetch_cycle_) {
    fetch_cycle_ = cycle;
    entered_ = 0;
    table_.close_before(cycle);
  }
  entered_ += takes_slot ? 1 : 0;
  schedule_.fetched += takes_slot ? 1 : 0;
}

// Returns the first cycle in which the buffer has a free entry.
[[gnu::always_inline]] inline uint64_t Scheduler::wait_for(Buffer buffer) {
  const uint64_t free_at = buffers_[static_cast<size_t>(buffer)].earliest();
  if (free_at <= fetch_cycle_) return fetch_cycle_;
  table_.stall(buffer, fetch_cycle_, free_at);
  return free_at;
}

[[gnu::always_inline]] inline void Scheduler::hold(Buffer buffer, uint64_t from, uint64_t until) {
  BufferEntries& entries = buffers_[static_cast<size_t>(buffer)];
  schedule_.entry_cycles[static_cast<size_t>(buffer)] += until - from;
  if (entries.exists() && until > fetch_cycle_) entries.hold_earliest_until(until);
}

[[gnu::always_inline]] inline uint32_t Scheduler::cycles_held(Unit unit, const Node& node) const {
  const machines::ExecutionUnit& figures = core_.unit(unit);
  if (figures.throughput == 0) return 1;
  double rate = figures.throughput;
  uint32_t width = unit == Unit::shuffle || unit == Unit::blend ? 1 : node.lanes;
  if (is_channel(unit) || unit == Unit::registers) {
    width = bytes_moved(node, core_, unit);
    if (unit == Unit::l1_load && figures.lanes != 0) rate *= figures.lanes;
    if (node.opcode == Opcode::store) rate /= figures.store_cost;
  } else if (const uint32_t bytes = figures.width != 0 ? figures.width : core_.vector_bytes;
             bytes != 0) {
    width = node.bytes <= bytes ? 1 : (node.bytes + bytes - 1) / bytes;
  }
  // A throughput of 0.3333 means a third.
  return width <= rate ? 1 : static_cast<uint32_t>(width / rate + 0.99);
}

[[gnu::always_inline]] inline Scheduler::Placed Scheduler::place(Unit unit, const Node& node,
                                                                 uint64_t earliest,
                                                                 uint16_t ports) {
  const uint32_t held = cycles_held(unit, node);
  const uint32_t length = std::max(held, core_.unit(unit).latency);
  const Unit booked = unit == Unit::square_root && core_.shares_divider ? Unit::divide : unit;
  const uint64_t issue =
      table_.book(booked, earliest, held, length, core_.uses_ports ? ports : 0, schedule_);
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
  schedule_.units[static_cast<size_t>(cause)].charged_cycles += longer;
  line.cycles += longer;
  schedule_.cycles += longer;
  hold(Buffer::reservation, fetch_cycle_, waits_until);
  const uint64_t leaves = core_.in_order ? placed.issue : schedule_.cycles;
  schedule_.entry_cycles[static_cast<size_t>(Buffer::reorder)] += leaves - fetch_cycle_;
  if (reorder_.empty()) return;
  reorder_[oldest_] = leaves;
  if (++oldest_ == reorder_.size()) oldest_ = 0;
}

uint64_t Scheduler::compute(Unit unit, const Node& node, uint64_t ready, unsigned flops) {
  fetch(true);
  const Placed placed = place(unit, node, std::max(ready, fetch_cycle_), core_.unit(unit).ports);
  retire(unit, node, placed, placed.issue, unit);
  schedule_.flops += flops * node.lanes;
  schedule_.instructions[node.instruction].flops += flops * node.lanes;
  return placed.end;
}

uint64_t Scheduler::operate(const Node& node, uint64_t ready) {
  if (node.opcode == Opcode::move && node.fused) {
    UnitUse& use = schedule_.units[static_cast<size_t>(Unit::registers)];
    ++use.nodes;
    use.ops += node.lanes;
    ready = std::max(ready, stores_.latest(node.address, node.bytes));
    if (core_.unit(Unit::registers).latency == 0) return ready;
    const Placed placed = place(Unit::registers, node, std::max(ready, fetch_cycle_), 0);
    prefetches_end_ = std::max(prefetches_end_, placed.end);
    return placed.end;
  }
  const Unit unit = unit_of(node.opcode);
  const unsigned flops = node.opcode == Opcode::fma           ? 2
                         : node.opcode <= Opcode::square_root ? 1
                                                              : 0;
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

void Scheduler::prefetch(const AccessReuse& reuse, uint32_t served_by, uint64_t trigger) {
  const uint32_t from = level_of(reuse.prefetch_line, reuse.prefetch_line_distance);
  if (served_by <= core_.prefetcher.dispatch || from < core_.prefetcher.target ||
      from <= core_.prefetcher.level)
    return;
  const Unit unit = channel_of(from);
  const Node transfer{.opcode = reuse.stores ? Opcode::store : Opcode::load,
                      .bytes = static_cast<uint16_t>(core_.line)};
  const Placed placed = place(unit, transfer, trigger, 0);
  UnitUse& use = schedule_.units[static_cast<size_t>(unit)];
  ++use.prefetches;
  use.bytes += bytes_moved(transfer, core_, unit);
  prefetches_end_ = std::max(prefetches_end_, placed.end);
  // A later access adds the latency of the level that the line is brought to, so take that off.
  const uint64_t last_leg = core_.unit(channel_of(core_.prefetcher.level)).latency;
  Line& line = lines_[reuse.prefetch_line];
  line.ready = std::max({line.ready, placed.issue, placed.end - std::min(placed.end, last_leg)});
  line.source = from;
  line.prefetched = core_.prefetcher.level;
}

// Returns when the page's address is known.
uint64_t Scheduler::walk(uint64_t start, bool far) {
  const uint64_t latency = core_.tlb.latency + (far ? core_.tlb.far_latency : 0);
  ++schedule_.page_walks;
  if (!walkers_.exists()) return start + latency;
  const uint64_t end = std::max(start, walkers_.earliest()) + latency;
  walkers_.hold_earliest_until(end);
  return end;
}

void Scheduler::mark_region(bool begins) {
  const ParallelPart now{schedule_.cycles, schedule_.use(Unit::memory).bytes};
  if (!begins) {
    schedule_.parallel.cycles += now.cycles - fork_.cycles;
    schedule_.parallel.memory_bytes += now.memory_bytes - fork_.memory_bytes;
  }
  fork_ = now;
}

uint64_t Scheduler::access(const Node& node, const AccessReuse& reuse, uint64_t ready) {
  const bool loads = node.opcode == Opcode::load;
  fetch(!(loads && node.fused && core_.fuses_loads));
  Line& first = lines_[reuse.line];
  Line& last = lines_[reuse.last_line];
  uint32_t level = level_of(reuse.last_line, reuse.distance);
  first.prefetched = last.prefetched = 0;
  if (!loads && cache_lines_ == std::array<uint64_t, 3>{}) level = 1;  // as in ERM's example
  const Unit unit = level == 1 && !loads ? Unit::l1_store : channel_of(level);

  const Buffer queue = loads ? Buffer::load : Buffer::store;
  const bool fills = loads && level > 1;
  const uint64_t queued = wait_for(queue);
  if (reuse.walks) ready = walk(std::max(ready, queued), reuse.walks_far);
  const uint64_t admitted = fills ? std::max(queued, wait_for(Buffer::line_fill)) : queued;
  uint64_t earliest = std::max({ready, admitted, first.ready, last.ready});
  // An access that waits for its line is charged to the level that the line comes from.
  const Unit cause =
      first.ready == earliest && first.ready > fetch_cycle_ ? channel_of(first.source) : unit;
  if (loads && std::max<uint64_t>(first.stored, last.stored) > earliest)
    earliest = std::max(earliest, stores_.latest(node.address, node.bytes));
  if (core_.x86_ordering) earliest = std::max({earliest, last_load_, loads ? 0 : last_store_});
  if (core_.agus != 0) {
    earliest = table_.book_agu(earliest);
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
    stores_.store(node.address, node.bytes, forwards, fetch_cycle_);
    first.stored = std::max<uint64_t>(first.stored, forwards);
    last.stored = std::max<uint64_t>(last.stored, forwards);
  }
  if (reuse.prefetch_line != AccessReuse::none) prefetch(reuse, level, placed.issue);
  return placed.end;
}

void Scheduler::run(const Batch& batch) {
  ready_.resize(batch.registers);
  schedule_.instructions.resize(batch.instructions);
  lines_.resize(batch.lines);
  const AccessReuse* reuse = batch.reuses.data();
  for (const Node& node : batch.nodes) {
    uint64_t ready =
        std::max({ready_[node.operands[0]], ready_[node.operands[1]], ready_[node.operands[2]]});
    if (node.opcode == Opcode::load || node.opcode == Opcode::store) {
      ready = access(node, *reuse++, ready);
    } else if (node.opcode > Opcode::enter) {
      mark_region(node.opcode == Opcode::fork);
    } else if (node.opcode != Opcode::forward && node.opcode != Opcode::enter) {
      ready = operate(node, ready);
    }
    ready_[node.result] = ready;
    ready_[0] = 0;
  }
}

// Prefetches that nothing waited for do not lengthen the run, and their cycles beyond it are left
// out.
Schedule Scheduler::finish() {
  schedule_.activities = table_.finish(schedule_.cycles);
  return schedule_;
}

}  // namespace perfcast::roofline
