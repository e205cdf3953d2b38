// Numbers and names as people write and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfcast::base {

std::string_view trimmed(std::string_view text);
constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}
// Splits at each separator and trims blanks around the pieces. Empty pieces are kept.
std::vector<std::string> split(std::string_view text, char separator);
std::string lower_case(std::string_view text);
bool is_word_character(unsigned char c);  // a letter, a digit or an underscore
// Like text.find, but the match must not be a part of a longer identifier.
size_t find_word(const std::string& text, const std::string& word, size_t from = 0);
inline bool has_word(const std::string& text, const std::string& word) {
  return !word.empty() && find_word(text, word) < text.size();
}

std::optional<uint64_t> parse_count(std::string_view text);
// Whether a point or comma could separate thousands: true of "1.024" and "12,500", not of "0.125".
bool may_have_thousands(std::string_view number);
// "4096", "32K", "32 KB", "1.5MiB", "1G". Units are powers of 1024.
std::optional<uint64_t> parse_bytes(std::string_view text);
// "0.05" or "5%".
std::optional<double> parse_share(std::string_view text);

std::string with_commas(uint64_t count);     // 1,234,567
std::string format_bytes(uint64_t bytes);    // 1.5 MiB
std::string format_seconds(double seconds);  // 12.3 ms

// Replaces control characters by '?', so that a name from a recording cannot control a terminal.
std::string printable(std::string_view text);

}  // namespace perfcast::base
