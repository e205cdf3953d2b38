// When each byte was last stored. Only the stores that can still delay a load are kept.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace perfcast::roofline {

class StoreTimes {
 public:
  // Times up to `past` no longer matter, and may be forgotten.
  void store(uint64_t address, uint32_t bytes, uint64_t time, uint64_t past) {
    for (const uint64_t end = address + bytes; address < end; address = (address | 7) + 1) {
      if (2 * filled_ >= table_.size()) sweep(past);
      Word& word = table_[slot_of(address / 8)];
      if (word.number == unused) {
        ++filled_;
        word.number = address / 8;
      }
      std::fill_n(&word.times[address % 8], std::min(end - address, 8 - address % 8), time);
    }
  }

  uint64_t latest(uint64_t address, uint32_t bytes) const {
    uint64_t time = 0;
    for (const uint64_t end = address + bytes; address < end;) {
      const Word& word = table_[slot_of(address / 8)];
      for (const uint64_t stop = std::min(end, (address | 7) + 1); address < stop; ++address)
        time = std::max(time, word.times[address % 8]);
    }
    return time;
  }

 private:
  static constexpr uint64_t unused = UINT64_MAX;
  struct Word {
    uint64_t number = unused;
    std::array<uint64_t, 8> times{};
  };

  size_t slot_of(uint64_t number) const {
    size_t slot = (number * 0x9e3779b97f4a7c15 >> 32) & (table_.size() - 1);
    while (table_[slot].number != number && table_[slot].number != unused)
      slot = (slot + 1) & (table_.size() - 1);
    return slot;
  }

  void sweep(uint64_t past) {
    std::vector<Word> living;
    for (const Word& word : table_) {
      if (word.number != unused && std::ranges::max(word.times) > past) living.push_back(word);
    }
    filled_ = living.size();
    table_.assign(std::max<size_t>(512, std::bit_ceil(4 * filled_)), {});
    for (const Word& word : living) table_[slot_of(word.number)] = word;
  }

  std::vector<Word> table_ = std::vector<Word>(512);
  size_t filled_ = 0;
};

}  // namespace perfcast::roofline
