#include "report/utf8.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace perfcast::report {

std::string utf8_line(std::string_view text) {
  std::string line = base::printable(text);
  std::ranges::replace(line, '\n', ' ');
  return base::Json::parse(base::to_text(base::Json(line))).get<std::string>();
}

}  // namespace perfcast::report
