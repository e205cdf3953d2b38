#include "mpi/timings.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace perfcast::mpi {
namespace {

constexpr size_t most_bytes = 64 << 20;
constexpr size_t most_title_rows = 20;

struct Row {
  size_t line = 1;
  std::vector<std::string> cells;
};

std::vector<Row> rows_of(std::string_view text, char separator, size_t most) {
  std::vector<Row> rows{{1, {""}}};
  bool quoted = false;
  for (size_t i = 0, line = 1; i < text.size() && rows.size() <= most; ++i) {
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    const bool ends = text[i] == '\n' || (text[i] == '\r' && next != '\n');
    std::string& cell = rows.back().cells.back();
    line += ends ? 1 : 0;
    if (text[i] == '"' && quoted && next == '"') {
      cell += text[i++];
    } else if (text[i] == '"' && (quoted || base::trimmed(cell).empty())) {
      quoted = !quoted;
    } else if (!quoted && ends) {
      rows.push_back({line, {""}});
    } else if (!quoted && text[i] == separator) {
      rows.back().cells.emplace_back();
    } else {
      cell += text[i];
    }
  }
  if (quoted) rows.back().cells = {"\""};
  for (Row& row : rows) {
    for (std::string& cell : row.cells) cell = base::trimmed(cell);
  }
  return rows;
}

// "1.024" and "1,024" are no rank counts that we could be sure of.
bool has_thousands(const std::string& text) {
  return text.size() > 4 && text.find_first_of(".,") == text.size() - 4;
}

using Columns = std::map<std::string, size_t>;

class Reader {
 public:
  Reader(const std::string& file, Columns columns, char separator)
      : file_(file), columns_(std::move(columns)), separator_(separator) {}

  Timing timing(const Row& row) const {
    const auto optional = [&](const char* name) {
      return cell(row, name).empty() ? std::nullopt : std::optional(number(row, name));
    };
    base::require(row.cells[0] != "\"", "{}:{}: a quote is never closed", file_, row.line);
    const double ranks = number(row, "ranks");
    base::require(ranks >= 1 && ranks <= 1e9 && ranks == std::floor(ranks) &&
                      !has_thousands(cell(row, "ranks")),
                  "{}:{}: ranks is '{}', and must be a whole number from 1 up, without separators",
                  file_, row.line, cell(row, "ranks"));
    base::require(!cell(row, "site").empty(), "{}:{}: the site is missing", file_, row.line);
    return {cell(row, "site"),
            static_cast<uint32_t>(ranks),
            file_ + " " + cell(row, "run"),
            number(row, "seconds"),
            optional("bytes"),
            optional("calls")};
  }

 private:
  std::string cell(const Row& row, const char* name) const {
    const auto column = columns_.find(name);
    return column != columns_.end() && column->second < row.cells.size() ? row.cells[column->second]
                                                                         : "";
  }

  // A spreadsheet that separates with anything but commas may use them as decimal points.
  double number(const Row& row, const char* name) const {
    std::string text = cell(row, name);
    if (separator_ != ',') std::ranges::replace(text, ',', '.');
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    base::require(
        error == std::errc() && end == text.data() + text.size() && value >= 0 && value < 1e30,
        "{}:{}: {} is '{}', and must be a plain number from 0 up", file_, row.line, name,
        cell(row, name).substr(0, 40));
    return value;
  }

  const std::string& file_;
  Columns columns_;
  char separator_;
};

std::vector<Timing> read_table(std::string_view text, const std::string& file, char separator,
                               const Row& header, const Columns& columns) {
  const Reader reader(file, columns, separator);
  std::vector<Timing> timings;
  std::set<std::tuple<std::string, uint32_t, std::string>> seen;
  for (const Row& row : rows_of(text, separator, SIZE_MAX)) {
    const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
    if (row.line <= header.line || std::ranges::none_of(row.cells, is_filled) ||
        row.cells == header.cells)
      continue;
    base::require(
        row.cells.size() <= header.cells.size() ||
            std::none_of(row.cells.begin() + header.cells.size(), row.cells.end(), is_filled),
        "{}:{}: the row has more cells than the header; is a decimal comma not quoted?", file,
        row.line);
    const Timing& one = timings.emplace_back(reader.timing(row));
    base::require(seen.emplace(one.site, one.ranks, one.run).second,
                  "{}:{}: this site, ranks and run are there twice; give each run its own number",
                  file, row.line);
  }
  base::require(!timings.empty(), "{} has a header, but no rows", file);
  return timings;
}

}  // namespace

std::vector<Timing> timings_of(const std::vector<Profile>& runs, const std::string& name) {
  std::vector<Timing> timings;
  for (const Profile& run : runs) {
    const double ranks = run.per_rank.size();
    for (const ProfileSite& site : run.sites) {
      timings.push_back({site.call + " " + site.place, run.ranks,
                         fmt::format("{} {}", name, &run - runs.data()), site.seconds,
                         site.bytes / ranks, site.calls / ranks});
    }
  }
  return timings;
}

std::vector<Timing> read_timings(std::string_view text, const std::string& file) {
  base::require(text.size() <= most_bytes, "{} is over 64 MiB; keep only the rows to fit", file);
  base::require(text.find('\0') == std::string_view::npos,
                "{} is not text in UTF-8; save it as CSV UTF-8", file);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  for (const char separator : {',', ';', '\t', '|'}) {
    for (const Row& row : rows_of(text, separator, most_title_rows)) {
      Columns columns;
      for (size_t i = 0; i < row.cells.size(); ++i)
        columns.emplace(base::lower_case(row.cells[i]), i);
      if (columns.contains("site") && columns.contains("ranks") && columns.contains("run") &&
          columns.contains("seconds"))
        return read_table(text, file, separator, row, columns);
    }
  }
  base::fail("{} has no header with the columns site, ranks, run and seconds in its first {} rows",
             file, most_title_rows);
}

}  // namespace perfcast::mpi
