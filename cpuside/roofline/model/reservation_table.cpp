#include "cpuside/roofline/model/reservation_table.h"

#include <utility>

namespace perfcast::roofline {

using machines::Unit;

void ReservationTable::grow(uint64_t cycle) {
  words_ = std::max<uint64_t>(64, std::bit_ceil(cycle / 64 + 2 - first_word_));
  for (UnitTable& table : units_) {
    if (!table.full.is_used()) continue;
    table.full.resize(first_word_, words_);
    table.slots.resize(64 * first_word_, 64 * words_);
  }
  for (CycleBits& port : ports_) port.resize(first_word_, words_);
  for (CycleBits& bits : activity_cycles_) bits.resize(first_word_, words_);
  agus_.resize(64 * first_word_, 64 * words_);
}

CycleBits& ReservationTable::cycles_with(Activity activity) {
  used_ |= activity;
  return activity_cycles_[std::countr_zero(activity)];
}

uint64_t ReservationTable::book_agu(uint64_t earliest) {
  FullRange& full_range = full_agus_;
  const bool known = earliest >= full_range.first && earliest <= full_range.end;
  uint64_t cycle = known ? full_range.end : earliest;
  for (reach(cycle); agus_[cycle] >= core_.agus; reach(++cycle)) {
  }
  if (cycle > earliest) full_range = {known ? full_range.first : earliest, cycle};
  ++agus_[cycle];
  return cycle;
}

uint64_t ReservationTable::first_fit(UnitTable& table, uint64_t earliest, uint32_t hold,
                                     uint16_t ports) {
  FullRange& full_range = table.full_range;
  const bool known = earliest >= full_range.first && earliest <= full_range.end &&
                     hold == full_range.hold && ports == full_range.ports;
  uint64_t cycle = known ? full_range.end : earliest;
  for (;;) {
    reach(cycle + 64 + hold);
    uint64_t no_port = ports == 0 ? 0 : ~0ULL;
    for (unsigned rest = ports; rest != 0; rest &= rest - 1)
      no_port &= ports_[std::countr_zero(rest)][cycle / 64];
    const uint64_t open = ~(no_port | table.full[cycle / 64]) >> cycle % 64;
    if (open == 0) {
      cycle = (cycle | 63) + 1;
      continue;
    }
    cycle += std::countr_zero(open);
    uint32_t free = 1;
    while (free < hold && !table.full.has(cycle + free)) ++free;
    if (free == hold) break;
    cycle += free + 1;
  }
  if (cycle > earliest) full_range = {known ? full_range.first : earliest, cycle, hold, ports};
  return cycle;
}

uint64_t ReservationTable::book(Unit unit, uint64_t earliest, uint32_t hold, uint32_t length,
                                uint16_t ports, Schedule& schedule) {
  UnitTable& table = units_[static_cast<size_t>(unit)];
  if (!table.full.is_used()) [[unlikely]] {
    table.full.resize(first_word_, words_);
    table.slots.resize(64 * first_word_, 64 * words_);
  }
  const uint64_t cycle = first_fit(table, earliest, hold, ports);
  reach(cycle + length);
  if (const uint32_t lanes = core_.unit(unit).lanes; lanes != 0) {
    for (uint64_t held = cycle; held < cycle + hold; ++held) {
      if (++table.slots[held].held == lanes) table.full.add(held);
    }
  }
  for (unsigned rest = ports; rest != 0; rest &= rest - 1) {
    const int port = std::countr_zero(rest);
    if (ports_[port].has(cycle)) continue;
    ports_[port].add(cycle);
    ++schedule.port_uses[port];
    break;
  }
  UnitUse& use = schedule.units[static_cast<size_t>(unit)];
  use.lane_cycles += hold;
  use.max_occupancy = std::max(use.max_occupancy, ++table.slots[cycle].issued);
  cycles_with(issuing(unit)).add(cycle, cycle + hold);
  cycles_with(spanning(unit)).add(cycle, cycle + length);
  return cycle;
}

// Stalls begin at the front end's cycle, which only grows, so cycles already marked are skipped.
void ReservationTable::stall(machines::Buffer buffer, uint64_t first, uint64_t end) {
  uint64_t& until = stalled_until_[static_cast<size_t>(buffer)];
  if (end <= std::max(first, until)) return;
  reach(end);
  cycles_with(stalling(buffer)).add(std::max(first, until), end);
  until = end;
}

void ReservationTable::close_word() {
  const uint64_t word = first_word_++;
  std::array<Activity, 64> toggles;
  uint64_t changes = 1;
  toggles[0] = 0;
  for (Activity rest = used_; rest != 0; rest &= rest - 1) {
    const uint64_t bits = std::exchange(activity_cycles_[std::countr_zero(rest)][word], 0);
    const uint64_t edges = bits ^ bits << 1;
    for (uint64_t fresh = edges & ~changes; fresh != 0; fresh &= fresh - 1)
      toggles[std::countr_zero(fresh)] = 0;
    changes |= edges;
    for (uint64_t edge = edges; edge != 0; edge &= edge - 1)
      toggles[std::countr_zero(edge)] ^= rest & -rest;
    // A unit that did not issue here has left nothing to clear.
    if (const size_t unit = std::countr_zero(rest); unit < units_.size() && bits != 0) {
      units_[unit].full[word] = 0;
      std::fill_n(&units_[unit].slots[64 * word], 64, Slot{});
    }
  }
  for (CycleBits& port : ports_) port[word] = 0;
  std::fill_n(&agus_[64 * word], 64, 0);

  for (Activity activity = 0; changes != 0;) {
    const int start = std::countr_zero(changes);
    changes &= changes - 1;
    activity ^= toggles[start];
    Tally& tally = recent_[activity * 0x9e3779b97f4a7c15 >> 54];
    if (tally.activity != activity) {
      activities_[tally.activity] += tally.cycles;
      tally = {activity};
    }
    tally.cycles += std::countr_zero(changes) - start;
  }
}

std::map<Activity, uint64_t> ReservationTable::finish(uint64_t cycles) {
  close_before(cycles);
  for (CycleBits& bits : activity_cycles_) bits[first_word_] &= ~(~0ULL << cycles % 64);
  close_word();
  for (Tally& tally : recent_) activities_[tally.activity] += std::exchange(tally.cycles, 0);
  activities_[0] -= 64 * first_word_ - cycles;
  std::erase_if(activities_, [](const auto& entry) { return entry.second == 0; });
  return activities_;
}

}  // namespace perfcast::roofline
