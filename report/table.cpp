#include "report/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.h"

namespace perfcast::report {
namespace {

constexpr size_t gap = 2;

// Where the character that holds this byte begins.
size_t character_at(std::string_view text, size_t byte) {
  for (int back = 0; back < 3 && byte > 1 && (text[byte] & 0xc0) == 0x80; ++back) --byte;
  return byte;
}

std::string cut_to(const std::string& text, size_t width) {
  return text.size() <= width ? text : text.substr(0, character_at(text, width - 3)) + "...";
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
  return base::printable(text);
}

std::string paragraph(std::string_view text, size_t indent, size_t hang) {
  std::string result;
  for (const std::string& part : base::split(text, '\n')) {
    for (std::string_view rest = part; !rest.empty();) {
      const size_t margin = result.empty() ? indent : indent + hang;
      const size_t room = page_width - margin;
      size_t end = rest.size() <= room ? rest.size() : rest.rfind(' ', room);
      if (end == std::string_view::npos) end = character_at(rest, room);
      result += fmt::format("{:{}}{}\n", "", margin, rest.substr(0, end));
      rest.remove_prefix(end < rest.size() && rest[end] == ' ' ? end + 1 : end);
    }
  }
  return base::printable(result);
}

std::string command_text(const std::vector<std::string>& argv, size_t indent) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:").find(letter) != std::string_view::npos;
  };
  std::string text;
  std::string line(indent - 1, ' ');
  for (const std::string& word : argv) {
    std::string quoted;
    for (const char letter : base::printable(word))
      quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    if (!std::ranges::all_of(word, is_plain)) quoted = fmt::format("'{}'", quoted);
    if (line.size() + quoted.size() + 3 > page_width)
      text += std::exchange(line, std::string(indent, ' ')) + " \\\n";
    line += " " + quoted;
  }
  return text + line + "\n";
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

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace perfcast::report
