// Errors that the user can act on. A message names the input, the cause and the remedy.
// Any other exception is a bug of ours.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace perfcast::base {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The command line itself is wrong.
class UsageError : public Error {
 public:
  using Error::Error;
};

template <class E = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw E(fmt::format(format, std::forward<Args>(args)...));
}

template <class E = Error, class... Args>
void require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) fail<E>(format, std::forward<Args>(args)...);
}

}  // namespace perfcast::base
