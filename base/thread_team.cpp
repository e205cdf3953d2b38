#include "base/thread_team.h"

#include <sched.h>

#include <utility>

namespace perfcast::base {
namespace {

// A step can take less time than waking a thread does, so this spins briefly before it sleeps.
void wait_for_change(const std::atomic<int>& value, int old) {
  for (int i = 0; i < 200 && value == old; ++i) std::this_thread::yield();
  value.wait(old);
}

}  // namespace

unsigned available_processors() {
  cpu_set_t set;
  return ::sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

ThreadTeam::ThreadTeam(unsigned size) {
  for (unsigned thread = 1; thread < size; ++thread) {
    helpers_.emplace_back([this, thread] {
      for (int step = 0;; ++step) {
        wait_for_change(step_, step);
        if (task_ == nullptr) return;
        work(thread);
        if (--busy_ == 0) busy_.notify_one();
      }
    });
  }
}

ThreadTeam::~ThreadTeam() {
  task_ = nullptr;
  ++step_;
  step_.notify_all();
}

void ThreadTeam::for_each(size_t count, const Task& task) {
  task_ = &task;
  count_ = count;
  next_ = 0;
  busy_ = static_cast<int>(helpers_.size());
  ++step_;
  step_.notify_all();
  work(0);
  while (const int busy = busy_) wait_for_change(busy_, busy);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadTeam::work(unsigned thread) {
  try {
    for (size_t index = next_++; index < count_; index = next_++) (*task_)(index, thread);
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    if (!failure_) failure_ = std::current_exception();
    next_ = count_;
  }
}

}  // namespace perfcast::base
