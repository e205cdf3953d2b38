// One line of progress on stderr, shown only on a terminal and erased at the end.
#pragma once

#include <chrono>
#include <mutex>
#include <string_view>

namespace perfcast::base {

class Progress {
 public:
  Progress();
  ~Progress();

  // `done` runs from 0 to 1. Any thread may call this, as often as it likes.
  void show(double done, std::string_view activity);
  // For work whose length is not known.
  void show(std::string_view activity);

 private:
  std::mutex mutex_;
  bool terminal_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace perfcast::base
