#include "gpu/vary/list.h"

#include <algorithm>
#include <regex>

#include "base/csv.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "gpu/pipeline/sizes.h"
#include "gpu/vary/vary.h"

namespace perfcast::gpu::vary {
namespace {

using base::CsvRow;

constexpr size_t most_title_rows = 20;
constexpr size_t longest_cell = 1000;

bool is_local_size(const std::string& cell) {
  return base::lower_case(cell) == local_size_name || base::lower_case(cell) == "local size";
}

size_t names_in(const CsvRow& row) {
  const auto is_name = [](const std::string& cell) {
    return is_local_size(cell) ||
           (std::ranges::all_of(cell, base::is_word_character) && std::isdigit(cell[0]) == 0);
  };
  return std::ranges::all_of(row.cells, is_name)
             ? row.cells.size() - std::ranges::count(row.cells, "")
             : 0;
}

// The first of the widest rows that hold only names, and the separator that gives it.
std::pair<CsvRow, char> find_header(const std::string& text) {
  std::pair<CsvRow, char> best;
  for (const char separator : base::csv_separators) {
    for (const CsvRow& row : base::csv_rows(text, separator, most_title_rows)) {
      if (names_in(row) > names_in(best.first)) best = {row, separator};
    }
  }
  return best;
}

// A value is C, which would misread a number that is written for people.
void check_value(const std::string& cell, char separator, const std::string& place) {
  static const std::regex grouped("[-+]?[0-9][0-9.]*[, '][0-9., ']*");
  base::require(cell.size() <= longest_cell, "{}: a value is longer than {} characters", place,
                longest_cell);
  base::require(!std::regex_match(cell, grouped) &&
                    (separator == ',' || !base::may_have_thousands(cell)) &&
                    std::ranges::all_of(cell, [](unsigned char c) { return c < 128; }),
                "{}: C would misread '{}'; write numbers in plain digits with no separators, and a "
                "local size as 32x8",
                place, cell);
}

}  // namespace

List read_list(const std::string& file) {
  const std::string text = base::csv_text(base::read_source(file), file);
  const auto [header, separator] = find_header(text);
  base::require(names_in(header) > 0, "{} has no header of macros' names in its first {} rows",
                file, most_title_rows);
  List list;
  for (const std::string& cell : header.cells) {
    if (!cell.empty()) list.names.emplace_back(is_local_size(cell) ? local_size_name : cell);
  }
  for (CsvRow& row : base::csv_rows(text, separator)) {
    if (row.line <= header.line || row.cells == header.cells ||
        std::ranges::all_of(row.cells, &std::string::empty))
      continue;
    const std::string place = fmt::format("{}:{}", file, row.line);
    base::require(row.cells[0] != "\"", "{}: a quote is never closed", place);
    row.cells.resize(std::max(row.cells.size(), header.cells.size()));
    for (size_t i = 0; i < row.cells.size(); ++i) {
      base::require(row.cells[i].empty() == (i >= header.cells.size() || header.cells[i].empty()),
                    "{}: the row must have one value under each name of the header on line {}",
                    place, header.line);
      check_value(row.cells[i], separator, place);
      if (!row.cells[i].empty() && is_local_size(header.cells[i]))
        parse_size(place + ": the local size", row.cells[i]);
    }
    std::erase(row.cells, "");
    list.rows.push_back(std::move(row.cells));
  }
  base::require(!list.rows.empty(), "{} has a header, but no rows", file);
  return list;
}

}  // namespace perfcast::gpu::vary
