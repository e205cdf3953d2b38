// Nothing outlives perfcast, even after SIGKILL. A small process waits for our end, and if that was
// abrupt, it ends the processes that we have started and removes our temporary files.
//
// It finds those processes by their ids, and by a variable that their descendants inherit. So the
// user's program keeps perfcast as its parent, and its own process group and terminal.
#pragma once

#include <string>

#include "base/files.h"
#include "base/process.h"

namespace perfcast::base {

// One for the whole of `main`, made before any thread or child. Without it, the functions below do
// nothing.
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

// Each message to that process is one of these, and then an id or a path.
enum class CleanupMessage : char { add_process, drop_process, add_path, drop_path };
void tell_cleanup(CleanupMessage message, const std::string& subject);

}  // namespace perfcast::base
