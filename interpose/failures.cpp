#include "interpose/failures.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <initializer_list>

namespace perfcast::interpose {
namespace {

std::atomic<bool> stopped = false;
std::atomic<uint32_t*> stored_flag = nullptr;

}  // namespace

bool has_stopped() { return stopped.load(std::memory_order_relaxed); }

void report_stop_in(uint32_t* flag) { stored_flag = flag; }

void stop_recording(const char* cause) noexcept {
  if (stopped.exchange(true)) return;
  if (uint32_t* flag = stored_flag) *flag = 1;
  const WriteSignalsBlocked blocked;
  // Not through `stderr`, whose buffer and orientation are the app's.
  ::dprintf(STDERR_FILENO, "perfcast: %s; the app runs on, but is not recorded from here\n", cause);
}

WriteSignalsBlocked::WriteSignalsBlocked() {
  sigset_t pending;
  ::sigpending(&pending);
  ::sigemptyset(&ours_);
  for (const int signal : {SIGXFSZ, SIGPIPE}) {
    if (::sigismember(&pending, signal) == 0) ::sigaddset(&ours_, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &ours_, &mask_);
}

WriteSignalsBlocked::~WriteSignalsBlocked() {
  const timespec no_wait{};
  while (::sigtimedwait(&ours_, nullptr, &no_wait) > 0 || errno == EINTR) {
  }
  ::pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

}  // namespace perfcast::interpose
