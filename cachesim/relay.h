// Hands lists of requests to a function in order, on a second thread if it may have one. Only a
// few lists wait at a time.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "cachesim/cpu_traffic.h"

namespace perfcast::cachesim {

class Relay {
 public:
  using Receiver = std::function<void(const LineRequests&)>;

  Relay(Receiver receiver, bool threaded);
  ~Relay();

  // Leaves `requests` empty. Both calls pass on what the receiver has thrown.
  void send(LineRequests& requests);
  // Afterwards the receiver is idle until the next `send`.
  void drain();

 private:
  void work();
  void wait_for_at_most(uint64_t waiting);

  Receiver receiver_;
  std::array<LineRequests, 8> lists_;
  uint64_t sent_ = 0;
  uint64_t received_ = 0;
  bool ending_ = false;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::jthread thread_;
};

}  // namespace perfcast::cachesim
