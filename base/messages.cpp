#include "base/messages.h"

#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace perfcast::base {

void say(std::string_view message) {
  std::fprintf(stderr, "perfcast: %s\n", printable(message).c_str());
}

void print(const std::string& text, std::FILE* stream) {
  require(
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0,
      "cannot write the output: {}", std::strerror(errno));
}

}  // namespace perfcast::base
