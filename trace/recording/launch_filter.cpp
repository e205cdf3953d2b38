#include "trace/recording/launch_filter.h"

#include <array>

#include "base/error.h"

namespace perfcast::trace {

LaunchFilter::LaunchFilter(const std::string& pattern, uint64_t skip, std::optional<uint64_t> count)
    : skip_(skip), count_(count) {
  auto compiled = std::make_unique<regex_t>();
  if (const int error = ::regcomp(compiled.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> reason{};
    ::regerror(error, compiled.get(), reason.data(), reason.size());
    base::fail<base::UsageError>("the kernel pattern '{}' is not a regular expression: {}", pattern,
                                 reason.data());
  }
  pattern_.reset(compiled.release(), [](regex_t* regex) {
    ::regfree(regex);
    delete regex;
  });
}

bool LaunchFilter::matches(const std::string& kernel) const {
  return ::regexec(pattern_.get(), kernel.c_str(), 0, nullptr, 0) == 0;
}

bool LaunchFilter::take_next() {
  if (skip_ > 0) {
    --skip_;
    return false;
  }
  if (count_ == 0) return false;
  if (count_) --*count_;
  return true;
}

}  // namespace perfcast::trace
