#include "report/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace perfcast::report {
namespace {

constexpr size_t gap = 2;

std::string cut_to(const std::string& text, size_t width) {
  if (text.size() <= width) return text;
  size_t end = width - 3;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // not inside a character
  return text.substr(0, end) + "...";
}

}  // namespace

Table::Table(std::vector<std::string> headings, size_t left) : left_(left) {
  add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) { rows_.push_back({std::move(cells)}); }

void Table::add_caption(const std::string& text) { rows_.push_back({{text}, true}); }

std::string Table::text(size_t indent) const {
  std::vector<size_t> widths(rows_[0].cells.size());
  for (const Row& row : rows_) {
    for (size_t i = 0; !row.caption && i < row.cells.size(); ++i)
      widths.at(i) = std::max(widths.at(i), row.cells[i].size());
  }
  while (indent + std::accumulate(widths.begin(), widths.end(), gap * (widths.size() - 1)) >
         page_width) {
    size_t& widest =
        *std::max_element(widths.begin(), widths.begin() + static_cast<ptrdiff_t>(left_));
    if (widest <= 8) break;
    --widest;
  }
  std::string text;
  for (const Row& row : rows_) {
    std::string line(indent, ' ');
    if (row.caption) line += cut_to(row.cells[0], page_width - indent);
    for (size_t i = 0; !row.caption && i < row.cells.size(); ++i) {
      const std::string cell = cut_to(row.cells[i], widths[i]);
      const std::string padding(widths[i] - cell.size(), ' ');
      line += i < left_ ? cell + padding : padding + cell;
      line.append(gap, ' ');
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string paragraph(std::string_view text, size_t indent) {
  std::string result;
  for (const std::string& part : base::split(text, '\n')) {
    for (std::string_view rest = part; !rest.empty();) {
      const size_t margin = result.empty() ? indent : indent + 2;
      size_t end = rest.size();
      if (margin + end > page_width)
        end = std::min(rest.rfind(' ', page_width - margin), rest.find(' ', page_width - margin));
      result += fmt::format("{:{}}{}\n", "", margin, rest.substr(0, end));
      rest.remove_prefix(end < rest.size() ? end + 1 : rest.size());
    }
  }
  return result;
}

std::string percent(uint64_t part, uint64_t whole) {
  return whole == 0 ? "-"
                    : fmt::format("{:.1f}%",
                                  100.0 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? "-"
                    : fmt::format("{:.1f}", static_cast<double>(part) / static_cast<double>(whole));
}

std::string count_text(uint64_t count) {
  return count < 1'000'000'000 ? base::with_commas(count)
                               : fmt::format("{:.1f} G", static_cast<double>(count) / 1e9);
}

}  // namespace perfcast::report
