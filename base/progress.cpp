#include "base/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "base/text.h"

namespace perfcast::base {

Progress::Progress() : terminal_(::isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

void Progress::show(double done, std::string_view activity) {
  if (terminal_) show(fmt::format("{:3.0f}% {}", 100 * done, activity));
}

void Progress::show(std::string_view activity) {
  if (!terminal_) return;
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + std::chrono::milliseconds(100);
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const std::string line = "perfcast: " + printable(activity);
  fmt::print(stderr, "\r{}\x1b[K", line.substr(0, size.ws_col > 1 ? size.ws_col - 1 : 79));
  shown_ = true;
}

}  // namespace perfcast::base
