// Emphasis for a terminal. It only repeats what the words say, so plain text loses nothing.
#pragma once

#include <string>

namespace perfcast::report {

struct Style {
  bool colour = false;

  // Each also makes the text printable (base/text.h).
  std::string strong(const std::string& text) const { return paint(text, "1"); }
  std::string warning(const std::string& text) const { return paint(text, "1;33"); }
  std::string failure(const std::string& text) const { return paint(text, "1;31"); }

 private:
  std::string paint(const std::string& text, const char* code) const;
};

}  // namespace perfcast::report
