#include "cli/scratch.h"

#include <semaphore.h>

#include <array>
#include <atomic>
#include <csignal>

namespace perfcast::cli {
namespace {

constexpr std::array endings{SIGHUP, SIGINT, SIGTERM};

// A handler may do little more than post a semaphore, so a thread does the removing.
sem_t wake;
std::atomic<int> received = 0;

void on_signal(int signal) {
  received = signal;
  ::sem_post(&wake);
}

// Signals that were being ignored, as under nohup, stay so.
void handle_endings(void (*handler)(int)) {
  for (const int signal : endings) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

Scratch::Scratch() {
  ::sem_init(&wake, 0, 0);
  handle_endings(on_signal);
  watcher_ = std::thread([this] {
    while (::sem_wait(&wake) != 0) {
    }
    handle_endings(SIG_DFL);
    if (received == 0) return;
    // A worker may add a file until the folder is gone.
    std::error_code error;
    do {
      std::filesystem::remove_all(path(), error);
    } while (error == std::errc::directory_not_empty);
    std::raise(received);
  });
}

Scratch::~Scratch() {
  ::sem_post(&wake);
  watcher_.join();
}

}  // namespace perfcast::cli
