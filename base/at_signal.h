// What must be undone if a signal ends this process: jobs, and huge files.
#pragma once

#include <functional>

namespace perfcast::base {

// While one exists, SIGHUP, SIGINT, SIGQUIT and SIGTERM run every `undo`, side by side, and then
// end the process as they would have. After such a signal no constructor or destructor returns, so
// nobody takes what it has broken off for a result. Ignored signals stay so.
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
