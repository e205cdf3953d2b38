// Which units, ports and AGUs are booked in each cycle, and what the cycles were spent on. Cycles
// before the front end's current one are summed up and dropped, 64 at a time.
#pragma once

#include "cpuside/roofline/model/cycle_bits.h"
#include "cpuside/roofline/model/result.h"

namespace perfcast::roofline {

class ReservationTable {
 public:
  explicit ReservationTable(const machines::Core& core) : core_(core) { grow(0); }
  // The new core may differ only in resources that have not been used yet.
  void switch_core(const machines::Core& core) { core_ = core; }

  // Each books the first cycle from `earliest` that has room, and returns it.
  uint64_t book_agu(uint64_t earliest);
  // A lane is held for `hold` cycles, one of `ports` for the first, and the span lasts `length`.
  uint64_t book(machines::Unit unit, uint64_t earliest, uint32_t hold, uint32_t length,
                uint16_t ports, Schedule& schedule);
  void stall(machines::Buffer buffer, uint64_t first, uint64_t end);

  // Nothing will be booked before this cycle any more.
  void close_before(uint64_t cycle) {
    while (cycle / 64 > first_word_) close_word();
  }
  std::map<Activity, uint64_t> finish(uint64_t cycles);

 private:
  struct Slot {
    uint32_t issued = 0;
    uint32_t held = 0;
  };
  // No node with this `hold` and these ports will ever fit in [first, end), so a search skips it.
  struct FullRange {
    uint64_t first = 0;
    uint64_t end = 0;
    uint32_t hold = 0;
    uint16_t ports = 0;
  };
  struct UnitTable {
    Ring<Slot> slots;
    CycleBits full;
    FullRange full_range;
  };

  void reach(uint64_t cycle) {
    if (cycle / 64 + 1 >= first_word_ + words_) [[unlikely]]
      grow(cycle);
  }
  void grow(uint64_t cycle);
  CycleBits& cycles_with(Activity activity);
  uint64_t first_fit(UnitTable& table, uint64_t earliest, uint32_t hold, uint16_t ports);
  void close_word();

  machines::Core core_;
  uint64_t first_word_ = 0;
  uint64_t words_ = 0;
  std::array<UnitTable, machines::unit_count> units_;
  std::array<CycleBits, machines::max_ports> ports_;
  Ring<uint8_t> agus_;
  FullRange full_agus_;
  std::array<CycleBits, 2 * machines::unit_count + machines::buffer_count> activity_cycles_;
  Activity used_ = 0;
  std::array<uint64_t, machines::buffer_count> stalled_until_{};

  struct Tally {
    Activity activity = 0;
    uint64_t cycles = 0;
  };
  std::array<Tally, 1024> recent_{};
  std::map<Activity, uint64_t> activities_;
};

}  // namespace perfcast::roofline
