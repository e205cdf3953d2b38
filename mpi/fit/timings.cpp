#include "mpi/fit/timings.h"

#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/JSON.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace perfcast::mpi {
namespace {

constexpr size_t most_lines = 1 << 20;  // as in a spreadsheet
constexpr size_t most_cells = 1 << 24;
constexpr size_t most_title_rows = 20;

struct Row {
  size_t line = 1;
  std::vector<std::string> cells;
};

// Text that was pasted from a page has blanks of other widths, which look the same or like nothing.
std::string with_plain_blanks(std::string_view text) {
  static const std::map<std::string_view, std::string_view> blanks{
      {"\u00a0", " "}, {"\u2002", " "}, {"\u2003", " "}, {"\u2007", " "}, {"\u2009", " "},
      {"\u200a", " "}, {"\u202f", " "}, {"\u3000", " "}, {"\u00ad", ""},  {"\u200b", ""},
      {"\u200e", ""},  {"\u200f", ""},  {"\u2060", ""},  {"\ufeff", ""}};
  std::string plain;
  while (!text.empty()) {
    const std::string_view letter = text.substr(0, llvm::getNumBytesForUTF8(text[0]));
    const auto blank = letter.size() > 1 ? blanks.find(letter) : blanks.end();
    plain += blank != blanks.end() ? blank->second : letter;
    text.remove_prefix(letter.size());
  }
  return plain;
}

// Without blanks at its ends, and with one for each run of them inside.
std::string tidied(std::string cell) {
  std::ranges::replace_if(cell, [](char c) { return c == '\t' || c == '\r' || c == '\n'; }, ' ');
  cell.erase(std::ranges::unique(cell, [](char a, char b) { return a == ' ' && b == ' '; }).begin(),
             cell.end());
  return std::string(base::trimmed(cell));
}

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
    for (std::string& cell : row.cells) cell = tidied(std::move(cell));
  }
  return rows;
}

using Columns = std::map<std::string, size_t>;

class Reader {
 public:
  Reader(const std::string& file, Columns columns, char separator, const std::vector<Row>& rows)
      : file_(file), columns_(std::move(columns)), separator_(separator) {
    std::set<char> marks;  // of all seconds; a blank for one without
    for (const Row& row : rows) {
      for (const char* name : {"seconds", "bytes", "calls"}) {
        const std::string text = cell(row, name);
        const size_t at = text.find_first_of(".,");
        const char mark = at == std::string::npos ? ' ' : text[at];
        if (mark != ' ' && !base::may_have_thousands(text)) points_[name].insert(mark);
        if (name == std::string_view("seconds")) marks.insert(mark);
      }
    }
    if (marks.size() == 1) points_["seconds"] = marks;
  }

  Timing timing(const Row& row) const {
    const auto optional = [&](const char* name) {
      return cell(row, name).empty() ? std::nullopt : std::optional(number(row, name));
    };
    base::require(row.cells[0] != "\"", "{}:{}: a quote is never closed", file_, row.line);
    const double ranks = number(row, "ranks");
    base::require(ranks >= 1 && ranks <= 1e9 && ranks == std::floor(ranks) &&
                      !base::may_have_thousands(cell(row, "ranks")),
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
    if (separator_ != ',') {
      base::require(
          !base::may_have_thousands(text) ||
              (points_.contains(name) && points_.at(name) == std::set{text[text.size() - 4]}),
          "{}:{}: {} is '{}', which may be thousands or a fraction; write it without "
          "separators, or with four decimals",
          file_, row.line, name, text);
      std::ranges::replace(text, ',', '.');
    }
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
  std::map<std::string, std::set<char>> points_;  // the decimal points that each column shows
};

std::vector<Timing> read_table(std::string_view text, const std::string& file, char separator,
                               const Row& header, const Columns& columns) {
  const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
  std::vector<Row> rows = rows_of(text, separator, SIZE_MAX);
  std::erase_if(rows, [&](const Row& row) {
    return row.line <= header.line || std::ranges::none_of(row.cells, is_filled) ||
           row.cells == header.cells;
  });
  const Reader reader(file, columns, separator, rows);
  std::vector<Timing> timings;
  std::set<std::tuple<std::string, uint32_t, std::string>> seen;
  std::set<std::string> sites;
  for (const Row& row : rows) {
    base::require(
        row.cells.size() <= header.cells.size() ||
            std::none_of(row.cells.begin() + header.cells.size(), row.cells.end(), is_filled),
        "{}:{}: the row has more cells than the header; is a decimal comma not quoted?", file,
        row.line);
    const Timing& one = timings.emplace_back(reader.timing(row));
    sites.insert(base::lower_case(one.site));
    base::require(sites.size() == 1 || !(sites.contains("total") || sites.contains("totals")),
                  "{}:{}: a total among the sites would count their time twice; remove its rows",
                  file, row.line);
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

void add_unreached_sites(std::vector<Timing>& recorded) {
  std::set<std::string> sites;
  std::map<std::pair<uint32_t, std::string>, std::set<std::string>> reached;
  for (const Timing& one : recorded) {
    sites.insert(one.site);
    reached[{one.ranks, one.run}].insert(one.site);
  }
  for (const auto& [run, own] : reached) {
    for (const std::string& site : sites) {
      if (!own.contains(site)) recorded.push_back({site, run.first, run.second, 0, 0, 0});
    }
  }
}

void unify_sites(std::vector<Timing>& timings) {
  std::map<std::string, std::string> spellings;
  std::set<std::tuple<std::string, uint32_t, std::string>> seen;
  std::set<std::string> distinct;
  for (const Timing& one : timings) {
    const std::string site = base::lower_case(one.site);
    spellings.try_emplace(site, one.site);
    if (!seen.emplace(site, one.ranks, one.run).second) distinct.insert(site);
  }
  for (Timing& one : timings) {
    if (const std::string site = base::lower_case(one.site); !distinct.contains(site))
      one.site = spellings[site];
  }
}

std::vector<Timing> read_timings(std::string_view text, const std::string& file) {
  size_t lines = 0;
  size_t cells = 0;
  for (const char c : text) {
    lines += c == '\n' ? 1 : 0;
    cells += c == ',' || c == ';' || c == '\t' || c == '|' || c == '\r' ? 1 : 0;
    if (lines > most_lines || cells > most_cells)
      base::fail("{} has over {} rows or {} cells; keep only those to fit", file,
                 base::with_commas(most_lines), base::with_commas(most_cells));
  }
  base::require(text.find('\0') == std::string_view::npos && llvm::json::isUTF8(text),
                "{} is not text in UTF-8; save it as CSV UTF-8", file);
  const std::string plain = with_plain_blanks(text);
  text = plain;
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
