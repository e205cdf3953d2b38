// The run-time library of `cc --for roofline`. Outside the chosen function, and without perfcast,
// its calls return at once. It needs nothing of libstdc++, and leaves errno as it was.

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "cpuside/roofline/dag/protocol.h"

namespace {

namespace protocol = perfcast::roofline::protocol;

constexpr size_t buffer_words = 4096;
// This many calls are each flushed as they return, so that a later crash loses nothing of them.
constexpr uint64_t calls_sent_at_once = 1000;

pthread_mutex_t sending = PTHREAD_MUTEX_INITIALIZER;
int channel = -1;
ino_t channel_inode = 0;
bool has_tried_claim = false;
uint64_t segments = 0;

// One thread at a time is traced.
std::atomic<bool> taken = false;
// What the untraced threads did. It lies in memory that forked children share.
struct OtherThreads {
  std::atomic<bool> in_call;
  std::atomic<bool> ran_meanwhile;
  std::atomic<uint64_t> calls;
} unshared;
OtherThreads* others = &unshared;
uint64_t calls = 0;
uint64_t buffer[buffer_words];
size_t filled = 0;
thread_local const void* outermost_frame = nullptr;

// The app may have closed the descriptor, and reused its number.
bool is_ours(int descriptor) {
  struct stat status{};
  return ::fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) &&
         status.st_ino == channel_inode;
}

void transfer(const void* out, void* in, size_t bytes) {
  for (size_t done = 0; done < bytes && channel >= 0;) {
    const ssize_t moved =
        out != nullptr
            ? ::send(channel, static_cast<const char*>(out) + done, bytes - done, MSG_NOSIGNAL)
            : ::recv(channel, static_cast<char*>(in) + done, bytes - done, 0);
    if (moved > 0) {
      done += moved;
    } else if (moved == 0 || errno != EINTR) {
      channel = -1;
    }
  }
}

void send_message(protocol::Message::Kind kind, const void* bytes, size_t size) {
  if (!is_ours(channel)) channel = -1;
  const protocol::Message header{kind, static_cast<uint32_t>(size)};
  transfer(&header, nullptr, sizeof header);
  transfer(bytes, nullptr, size);
}

// An instrumented signal handler must not come back in while the lock is held.
class SendLock {
 public:
  SendLock() {
    outermost_frame = nullptr;
    ::pthread_mutex_lock(&sending);
  }
  ~SendLock() {
    ::pthread_mutex_unlock(&sending);
    outermost_frame = frame_;
    errno = errno_;
  }

 private:
  int errno_ = errno;
  const void* frame_ = outermost_frame;
};

[[gnu::noinline]] void flush() {
  const SendLock lock;
  send_message(protocol::Message::Kind::words, buffer, filled * sizeof(uint64_t));
  filled = 0;
}

void put(uint64_t word) {
  size_t place = filled;
  if (place >= buffer_words) {
    flush();
    place = 0;
  }
  buffer[place] = word;
  filled = place + 1;
}

void claim_channel() {
  const char* text = std::getenv(protocol::variable);
  if (text == nullptr) return;
  char* rest = nullptr;
  const auto descriptor = static_cast<int>(std::strtol(text, &rest, 10));
  channel_inode = *rest == ':' ? std::strtoull(rest + 1, nullptr, 10) : 0;
  char token = 0;
  if (!is_ours(descriptor) || ::recv(descriptor, &token, 1, MSG_DONTWAIT) != 1) {
    if (const char* mark = std::getenv(protocol::others_variable)) ::mkdir(mark, S_IRWXU);
    return;
  }
  channel = descriptor;
  ::fcntl(channel, F_SETFD, FD_CLOEXEC);
  void* page = ::mmap(nullptr, sizeof(OtherThreads), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page != MAP_FAILED) others = new (page) OtherThreads{};
  ::pthread_atfork(nullptr, nullptr, [] {
    channel = -1;
    taken = true;
    outermost_frame = nullptr;
    sending = PTHREAD_MUTEX_INITIALIZER;
  });
}

[[gnu::destructor(101)]] void finish() {
  // Another thread may still be in the function, and then the buffer is its own.
  if (outermost_frame != nullptr || !taken.exchange(true)) flush();
  const SendLock lock;
  const protocol::Untraced missed{others->calls, others->ran_meanwhile};
  send_message(protocol::Message::Kind::end, &missed, sizeof missed);
  channel = -1;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void perfcast_dag_module(protocol::ModuleState* module) {
  const SendLock lock;
  if (!has_tried_claim) claim_channel();
  has_tried_claim = true;
  module->first_segment = segments;
  segments += module->segments;
  send_message(protocol::Message::Kind::module, module->description, module->description_bytes);
  transfer(nullptr, module->chosen, module->functions);
}

// `frame` is the address of the function's return address. The stack grows down.
void perfcast_dag_enter(const protocol::ModuleState* module, uint64_t function, const void* frame) {
  if (module->chosen[function] == 0 || (outermost_frame != nullptr && frame < outermost_frame))
    return;
  if (outermost_frame == nullptr && taken.exchange(true)) {
    ++others->calls;
    return;
  }
  outermost_frame = frame;
  others->in_call.store(true, std::memory_order_relaxed);
  put(protocol::call_begins);
  if (calls == 0) flush();  // so that it is known to have run, however the app ends
}

// `returns` is 1 before a return, and 0 where an exception or a longjmp may arrive.
void perfcast_dag_leave(const void* frame, uint64_t returns) {
  if (outermost_frame == nullptr || frame < outermost_frame ||
      (frame == outermost_frame && returns == 0))
    return;
  if (++calls <= calls_sent_at_once) flush();
  others->in_call.store(false, std::memory_order_relaxed);
  outermost_frame = nullptr;
  taken = false;
}

void perfcast_dag_segment(const protocol::ModuleState* module, uint64_t segment) {
  if (outermost_frame != nullptr) {
    put(protocol::segment_bit | (module->first_segment + segment));
  } else if (others->in_call.load(std::memory_order_relaxed) && !others->ran_meanwhile) {
    others->ran_meanwhile = true;
  }
}

void perfcast_dag_word(uint64_t word) {
  if (outermost_frame != nullptr) put(word & ~protocol::segment_bit);
}
}
#pragma GCC visibility pop
