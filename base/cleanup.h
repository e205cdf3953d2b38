// Nothing outlives perfcast, even after SIGKILL. A small helper process waits for perfcast to exit.
// If the exit was abrupt, it kills the processes that we started and removes our temporary files.
//
// It finds those processes by their ids, and by a variable that their descendants inherit. So the
// user's program keeps perfcast as its parent, and its own process group and terminal.
#pragma once

#include <filesystem>
#include <string>

#include "base/files.h"
#include "base/process.h"

namespace perfcast::base {

// `main` creates one before any thread or child process. Without it, `tell_cleanup` does nothing.
class Cleanup {
 public:
  Cleanup();
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  ~Cleanup();

 private:
  Descriptor socket_;
  std::optional<Process> process_;  // killed before the socket closes, so it cleans nothing
};

// A message to the helper is one of these, followed by a process id or a path.
enum class CleanupMessage : char { add_process, drop_process, add_path, drop_path };
void tell_cleanup(CleanupMessage message, const std::string& subject);

// Removes a file or a whole folder as far as it can, even while another process adds to it.
inline void discard(const Path& path) {
  std::error_code error = std::make_error_code(std::errc::directory_not_empty);
  while (error == std::errc::directory_not_empty) std::filesystem::remove_all(path, error);
}

}  // namespace perfcast::base
