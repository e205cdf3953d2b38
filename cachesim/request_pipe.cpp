#include "cachesim/request_pipe.h"

namespace perfcast::cachesim {

RequestPipe::RequestPipe(Receiver receiver, bool threaded) : receiver_(std::move(receiver)) {
  if (threaded) thread_ = std::jthread([this] { work(); });
}

RequestPipe::~RequestPipe() {
  const std::scoped_lock lock(mutex_);
  ending_ = true;
  changed_.notify_all();
}

void RequestPipe::work() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [&] { return ending_ || received_ < sent_; });
    if (ending_) return;
    std::exception_ptr failure;
    lock.unlock();
    try {
      receiver_(lists_[received_ % lists_.size()]);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    ++received_;
    changed_.notify_all();
  }
}

void RequestPipe::wait_for_at_most(uint64_t waiting) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || sent_ - received_ <= waiting; });
  if (failure_) std::rethrow_exception(failure_);
}

void RequestPipe::send(LineRequests& requests) {
  if (thread_.joinable()) {
    wait_for_at_most(lists_.size() - 1);
    const std::scoped_lock lock(mutex_);
    lists_[sent_++ % lists_.size()].swap(requests);
    changed_.notify_all();
  } else {
    receiver_(requests);
  }
  requests.clear();
}

void RequestPipe::drain() { wait_for_at_most(0); }

}  // namespace perfcast::cachesim
