// A timeout that does not count the time for which this process was suspended.
#pragma once

#include <algorithm>
#include <chrono>

namespace perfcast::base {

// Every clock keeps running under SIGSTOP. So call `has_passed` at least once per `tick`: a much
// longer gap between two calls is treated as a suspension.
class TimeLimit {
 public:
  static constexpr std::chrono::milliseconds tick{50};

  explicit TimeLimit(double seconds) : left_(seconds) {}

  bool has_passed() {
    const Clock::time_point now = Clock::now();
    left_ -= std::min<Seconds>(now - asked_, 10 * tick);
    asked_ = now;
    return left_.count() <= 0;
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  Seconds left_;
  Clock::time_point asked_ = Clock::now();
};

}  // namespace perfcast::base
