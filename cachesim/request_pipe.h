// A bounded queue that hands batches of requests to a function in order, optionally on a second
// thread.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "cachesim/cpu_traffic.h"

namespace perfcast::cachesim {

class RequestPipe {
 public:
  using Receiver = std::function<void(const LineRequests&)>;

  RequestPipe(Receiver receiver, bool threaded);
  ~RequestPipe();

  // Leaves `requests` empty. This and `drain` rethrow what the receiver has thrown.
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
