// The exact reuse distance of every access, without limit. Unlike a ReuseStack, which forgets, it
// takes memory for each line that was ever used: about 10 bytes.
#pragma once

#include <bit>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace perfcast::cachesim {

class ReuseDistances {
 public:
  static constexpr uint32_t never_used = UINT32_MAX;

  // Numbers lines densely, so that callers too can keep what they know of them in an array.
  uint32_t number_of(uint64_t line) {
    Page& recent = recent_[line / page_lines % recent_.size()];
    if (recent.page != line / page_lines) recent = find_page(line / page_lines);
    return recent.first + line % page_lines;
  }
  uint32_t numbers() const { return times_.size(); }

  // The distinct lines used since this one was last, itself included.
  uint32_t distance(uint32_t number) const;
  // Gives that, and makes it the most recent.
  uint32_t use(uint32_t number) {
    return times_[number] == now_ && now_ != 0 ? 1 : move_up(number);
  }
  uint32_t lines_used() const { return used_; }

 private:
  static constexpr uint32_t page_lines = 64;
  struct Page {
    uint64_t page = UINT64_MAX;
    uint32_t first = 0;
  };

  Page find_page(uint64_t page);
  uint32_t move_up(uint32_t number);
  uint32_t marks_up_to(uint32_t time) const;
  void count(uint32_t word, int change);
  void renumber();

  std::unordered_map<uint64_t, uint32_t> pages_;
  std::vector<Page> recent_ = std::vector<Page>(4096);
  std::vector<uint32_t> times_;                                // of each line's last use, from 1
  std::vector<uint64_t> marks_ = std::vector<uint64_t>(1024);  // a bit for each of those times
  std::vector<uint32_t> tree_ = std::vector<uint32_t>(1025);   // Fenwick's, of the settled words
  uint32_t settled_ = 0;  // words. Most reuse is recent, and need not touch the tree.
  uint32_t now_ = 0;
  uint32_t used_ = 0;
};

}  // namespace perfcast::cachesim
