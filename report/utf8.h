// Names and sources come from recordings, and may hold any bytes.
#pragma once

#include <string>
#include <string_view>

namespace perfcast::report {

// Valid UTF-8 on one line: other bytes become U+FFFD, and control characters '?' or a blank.
std::string utf8_line(std::string_view text);

}  // namespace perfcast::report
