// The user's program, for the verbs that run one.
#pragma once

#include <cerrno>

#include "base/files.h"
#include "base/process.h"

namespace perfcast::cli {

class AppNotStarted : public base::Error {
 public:
  AppNotStarted(const std::string& message, int exit_code) : Error(message), exit_code(exit_code) {}
  explicit AppNotStarted(const base::SpawnError& error)
      : AppNotStarted(error.what(), error.cause == ENOENT ? 127 : 126) {}
  int exit_code;  // as a shell's: 127 if it was not found, else 126
};

// Gives its file. Throws AppNotStarted, or base::UsageError if there are no words.
base::Path require_app(const std::vector<std::string>& argv);

// So that whoever started us sees the app's own end, a signal included.
int end_as(const base::ExitStatus& app);

}  // namespace perfcast::cli
