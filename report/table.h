// Tables and paragraphs for a terminal. They make their text printable (base/text.h).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perfcast::report {

inline constexpr size_t page_width = 100;

class Table {
 public:
  // The first `left` columns are names, set to the left; the others are numbers.
  Table(std::vector<std::string> headings, size_t left);
  void add(std::vector<std::string> cells);
  // A line that runs across the columns.
  void add_caption(const std::string& text);
  bool empty() const { return rows_.size() == 1; }
  // If it is too wide for the page, the widest names are cut.
  std::string text(size_t indent) const;

 private:
  struct Row {
    std::vector<std::string> cells;
    bool caption = false;
  };
  size_t left_;
  std::vector<Row> rows_;
};

// Breaks the text into lines of the page's width; all but the first are indented by `hang` more.
std::string paragraph(std::string_view text, size_t indent, size_t hang = 2);

// A command to paste into a shell: its words are quoted, and its lines joined by backslashes.
std::string command_text(const std::vector<std::string>& argv, size_t indent);

// These give "-" if `whole` is zero.
std::string percent(uint64_t part, uint64_t whole);
std::string ratio(uint64_t part, uint64_t whole);
// Exact up to 999,999,999; then "12.3 G".
std::string count_text(uint64_t count);
// "1 rank", "2 ranks"
std::string counted(uint64_t count, std::string_view noun);
// A path, or a place in a file, without its folders.
std::string file_name(const std::string& path);

}  // namespace perfcast::report
