// The user's program, for the verbs that run one.
#pragma once

#include <cerrno>

#include "base/files.h"
#include "base/process.h"

namespace perfcast::base {

class AppNotStarted : public Error {
 public:
  AppNotStarted(const std::string& message, int exit_code) : Error(message), exit_code(exit_code) {}
  explicit AppNotStarted(const SpawnError& error)
      : AppNotStarted(error.what(), error.cause == ENOENT ? 127 : 126) {}
  int exit_code;  // as a shell's: 127 if it was not found, else 126
};

// Returns the path of the executable. Throws AppNotStarted, or UsageError if `argv` is empty.
Path require_app(const std::vector<std::string>& argv);

}  // namespace perfcast::base
