// A fixed set of threads for many short parallel steps.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace perfcast::base {

// The processors that this process may run on.
unsigned available_processors();

class ThreadTeam {
 public:
  using Task = std::function<void(size_t index, unsigned thread)>;

  // The caller is thread 0, so a team of one starts no thread.
  explicit ThreadTeam(unsigned size);
  ~ThreadTeam();

  unsigned size() const { return helpers_.size() + 1; }
  // Runs task(0) to task(count - 1), begun in that order, and waits for them.
  // If one throws, the rest are dropped and the exception continues here.
  void for_each(size_t count, const Task& task);

 private:
  void work(unsigned thread);

  const Task* task_ = nullptr;
  size_t count_ = 0;
  std::atomic<size_t> next_ = 0;
  std::atomic<int> step_ = 0;
  std::atomic<int> busy_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> helpers_;
};

}  // namespace perfcast::base
