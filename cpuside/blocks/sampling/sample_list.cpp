// A line is OBJECT ADDRESS [COUNT]. The object may hold spaces, so a line is read from its end.
#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "base/text.h"
#include "cpuside/blocks/sampling/sampling.h"

namespace perfcast::blocks {
namespace {

constexpr std::string_view blanks = " \t\r";

// What is before the last word, and that word.
std::pair<std::string_view, std::string_view> split_last(std::string_view text) {
  const size_t blank = text.find_last_of(blanks);
  if (blank == std::string_view::npos) return {"", text};
  return {text.substr(0, text.find_last_not_of(blanks, blank) + 1), text.substr(blank + 1)};
}

std::optional<uint64_t> parse_address(std::string_view word) {
  if (word.starts_with("0x") || word.starts_with("0X")) word.remove_prefix(2);
  uint64_t address = 0;
  if (llvm::StringRef(word).getAsInteger(16, address)) return std::nullopt;
  return address;
}

// A comment starts a line or follows a blank, so that a path may hold '#'.
std::string_view without_comment(std::string_view line) {
  if (line.starts_with('#')) return "";
  line = line.substr(0, std::min(line.find(" #"), line.find("\t#")));
  return line.substr(0, line.find_last_not_of(blanks) + 1);
}

struct Entry {
  base::Path object;
  uint64_t address = 0;
  uint64_t count = 1;
};

Entry parse_line(std::string_view line, const base::Path& folder) {
  const auto [front, last] = split_last(line);
  const auto [name, middle] = split_last(front);
  std::vector<Entry> readings;
  const std::optional<uint64_t> count = base::parse_count(last);
  if (const auto address = parse_address(middle); address && count && !name.empty())
    readings.push_back({folder / name, *address, *count});
  if (const auto address = parse_address(last); address && !front.empty())
    readings.push_back({folder / front, *address});
  base::require(!readings.empty(), "it is not OBJECT ADDRESS [COUNT], with the address in hex");
  // "app 2 1040" may be of the file "app" or of "app 2".
  std::erase_if(readings, [](const Entry& reading) {
    std::error_code ignored;
    return !std::filesystem::is_regular_file(reading.object, ignored);
  });
  base::require(!readings.empty(),
                "it does not name a file, then an address in hex and perhaps a count; paths "
                "start at the list's folder");
  base::require(readings.size() == 1,
                "it could name either of two files; write the address with 0x, and add a count");
  return readings[0];
}

}  // namespace

Samples parse_sample_list(std::string_view text, const base::Path& folder) {
  base::require(text.find('\0') == std::string_view::npos,
                "it is neither a perf.data nor a list in UTF-8; unpack it, or save it as UTF-8");
  text = base::without_byte_order_mark(text);
  Samples samples{.method = "list", .event = "samples"};
  std::map<base::Path, uint32_t> numbers;
  size_t number = 0;
  while (!text.empty()) {
    const std::string_view written = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(written.size() + 1, text.size()));
    const std::string_view whole = base::trimmed(written);
    ++number;
    base::require(whole.find('\r') >= whole.size() - 1,
                  "line {} ends in a bare CR; save the list with LF or CRLF", number);
    const std::string_view line = without_comment(whole);
    if (line.empty()) continue;
    try {
      const Entry entry = parse_line(line, folder);
      const auto [object, added] = numbers.try_emplace(entry.object, numbers.size());
      if (added)
        samples.objects.push_back(
            {.path = std::filesystem::canonical(entry.object), .by_address = true});
      if (entry.count > 0)
        samples.samples.push_back(
            {{{object->second, entry.address}}, entry.count, static_cast<double>(entry.count)});
    } catch (const base::Error& error) {
      base::fail("line {}, '{}': {}", number, base::printable(line.substr(0, 200)), error.what());
    }
  }
  return samples;
}

}  // namespace perfcast::blocks
