// Exact reuse distances in one pass: Mattson's LRU stack, kept as one bit for the time of each
// line's last use, with a Fenwick tree that counts the bits.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace perfcast::cachesim {

// It knows lines by dense numbers, and takes about 10 bytes for each number.
class LruStack {
 public:
  static constexpr uint32_t never_used = UINT32_MAX;

  // Adds `count` numbers, and returns the first.
  uint32_t add_numbers(uint32_t count);
  uint32_t numbers() const { return times_.size(); }
  uint32_t lines_used() const { return used_; }

  // How many distinct lines have been used since this one's last use, itself included.
  uint32_t distance(uint32_t number) const;
  // Returns the line's distance, and makes it the most recently used.
  uint32_t use(uint32_t number) {
    return times_[number] == now_ && now_ != 0 ? 1 : move_to_top(number);
  }
  // Takes a used line off the stack, so that another can have its number.
  void forget(uint32_t number);

 private:
  uint32_t move_to_top(uint32_t number);
  uint32_t marks_up_to(uint32_t time) const;
  void unmark(uint32_t time);
  void add_to_tree(uint32_t word, int change);
  void compact_times();

  std::vector<uint32_t> times_;  // of each line's last use, or 0 if it has had none
  std::vector<uint64_t> marks_ = std::vector<uint64_t>(1024);  // a bit for each of those times
  std::vector<uint32_t> tree_ = std::vector<uint32_t>(1025);
  uint32_t words_in_tree_ = 0;  // it leaves out the newest, so most reuse need not touch it
  uint32_t now_ = 0;
  uint32_t used_ = 0;
};

// An LruStack that numbers the lines itself, and never forgets one.
class ReuseDistances : public LruStack {
 public:
  // The numbers are dense, so callers too can keep what they know of each line in an array.
  uint32_t number_of(uint64_t line) {
    Page& recent = recent_[line / page_lines % recent_.size()];
    if (recent.page != line / page_lines) recent = find_page(line / page_lines);
    return recent.first + line % page_lines;
  }

 private:
  static constexpr uint32_t page_lines = 64;
  struct Page {
    uint64_t page = UINT64_MAX;
    uint32_t first = 0;
  };

  Page find_page(uint64_t page);

  std::unordered_map<uint64_t, uint32_t> pages_;
  std::vector<Page> recent_ = std::vector<Page>(4096);
};

}  // namespace perfcast::cachesim
