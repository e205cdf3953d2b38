#include "base/at_signal.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>
#include <vector>

namespace perfcast::base {
namespace {

// A signal handler may do little more than post a semaphore, so a thread does the undoing.
sem_t wake;
std::atomic<int> received = 0;
std::mutex mutex;
std::vector<const std::function<void()>*> pending;

void on_signal(int signal) {
  received = signal;
  ::sem_post(&wake);
}

void handle_with(void (*handler)(int)) {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);  // as under nohup
  }
}

void watch() {
  while (::sem_wait(&wake) != 0) {
  }
  const std::scoped_lock lock(mutex);
  std::vector<std::jthread> undoing;
  for (const std::function<void()>* undo : pending) undoing.emplace_back(*undo);
  undoing.clear();
  handle_with(SIG_DFL);
  std::raise(received);
}

void block_if_signalled() {
  while (received != 0) ::pause();
}

}  // namespace

AtSignal::AtSignal(std::function<void()> undo) : undo_(std::move(undo)) {
  static std::once_flag watching;
  std::call_once(watching, [] {
    ::sem_init(&wake, 0, 0);
    std::thread(watch).detach();
  });
  block_if_signalled();
  const std::scoped_lock lock(mutex);
  if (pending.empty()) handle_with(on_signal);
  pending.push_back(&undo_);
}

AtSignal::~AtSignal() {
  block_if_signalled();
  const std::scoped_lock lock(mutex);
  std::erase(pending, &undo_);
  if (pending.empty()) handle_with(SIG_DFL);
}

}  // namespace perfcast::base
