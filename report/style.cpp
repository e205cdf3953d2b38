#include "report/style.h"

#include <fmt/format.h>

#include "base/text.h"

namespace perfcast::report {

std::string Style::paint(const std::string& text, const char* code) const {
  std::string safe = base::printable(text);
  if (!colour || safe.empty()) return safe;
  safe.insert(safe.find_last_not_of('\n') + 1, "\x1b[0m");
  return fmt::format("\x1b[{}m{}", code, safe);
}

}  // namespace perfcast::report
