// What must be undone if SIGHUP, SIGINT or SIGTERM ends this process: jobs, and huge files.
#pragma once

#include <functional>

namespace perfcast::base {

// While one exists, those signals run every `undo` on a thread of their own, the newest first, and
// then end the process as they would have. After such a signal no constructor or destructor
// returns, so nobody takes what it has broken off for a result. Ignored signals stay so.
class AtSignal {
 public:
  explicit AtSignal(std::function<void()> undo);
  AtSignal(const AtSignal&) = delete;
  AtSignal& operator=(const AtSignal&) = delete;
  ~AtSignal();

 private:
  std::function<void()> undo_;
};

}  // namespace perfcast::base
