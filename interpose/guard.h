// Keeps our failures away from the app. The first one prints one message and ends the recording of
// this process; the app runs on.
#pragma once

#include <csignal>
#include <cstdint>
#include <exception>

namespace perfcast::interpose {

bool has_stopped();
void stop_recording(const char* cause) noexcept;
// The flag in the recording that `stop_recording` sets, or null.
void report_stop_in(uint32_t* flag);

// Whether `work` ran to its end.
template <class Work>
bool guarded(Work&& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    stop_recording(error.what());
    return false;
  }
}

// While it lives, a write by this thread that passes a file size limit or meets a closed pipe only
// fails, where it would otherwise kill the app with SIGXFSZ or SIGPIPE.
class WriteShield {
 public:
  WriteShield();
  WriteShield(const WriteShield&) = delete;
  WriteShield& operator=(const WriteShield&) = delete;
  ~WriteShield();

 private:
  sigset_t mask_;
  sigset_t ours_;  // the shielded signals that were not pending already
};

}  // namespace perfcast::interpose
