// Stops jobs when a signal ends this process.
#pragma once

#include <functional>

namespace perfcast::base {

// While an AtSignal exists, SIGHUP, SIGINT, SIGQUIT and SIGTERM run every `undo` in parallel, and
// then end the process as usual. After such a signal the constructor and destructor never return,
// so interrupted work cannot be mistaken for a result. Signals that were ignored stay ignored.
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
