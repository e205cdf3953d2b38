// Keeps our failures away from the app. The first one prints one message and ends the recording of
// this process; the app runs on.
#pragma once

#include <csignal>
#include <cstdint>
#include <exception>

namespace perfcast::interpose {

bool has_stopped();
void stop_recording(const char* cause) noexcept;
// Names the flag in the recording that `stop_recording` sets. It may be null.
void report_stop_in(uint32_t* flag);

// Runs `work`. If that throws, stops the recording and returns false.
template <class Work>
bool try_or_stop(Work&& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    stop_recording(error.what());
    return false;
  }
}

// While this exists, a write by this thread that exceeds a file size limit or meets a closed pipe
// only fails, where it would otherwise kill the app with SIGXFSZ or SIGPIPE.
class WriteSignalsBlocked {
 public:
  WriteSignalsBlocked();
  WriteSignalsBlocked(const WriteSignalsBlocked&) = delete;
  WriteSignalsBlocked& operator=(const WriteSignalsBlocked&) = delete;
  ~WriteSignalsBlocked();

 private:
  sigset_t mask_;
  sigset_t ours_;  // the blocked signals that were not pending already
};

}  // namespace perfcast::interpose
