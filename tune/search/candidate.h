// What a search asks of whatever times its candidates.
#pragma once

#include <chrono>
#include <cmath>
#include <functional>
#include <span>

#include "tune/search/model.h"
#include "tune/search/plan.h"
#include "tune/result.h"

namespace perfcast::loop {

struct Candidate {
  Genome genome;
  const Model* model = nullptr;
  Plan plan;
  std::string key;  // a hash of the plan
  double estimate = 0;
  std::optional<Outcome> outcome;
  size_t index = 0;  // in the order of evaluation

  bool works() const {
    return outcome->status == Outcome::Status::timed ||
           outcome->status == Outcome::Status::estimated;
  }
  // Lower is better.
  double fitness() const {
    if (outcome->status == Outcome::Status::estimated) return estimate;
    const bool ran = works() || outcome->status == Outcome::Status::slow;
    return ran && !outcome->seconds.empty() ? std::ranges::min(outcome->seconds) : HUGE_VAL;
  }
};

using Clock = std::chrono::steady_clock;

class Judge {
 public:
  virtual ~Judge() = default;
  // Calls `judged` for each, except for those that it has not begun by the deadline. `best` is the
  // lowest fitness so far.
  virtual void judge(std::span<Candidate* const> candidates, double best,
                     Clock::time_point deadline,
                     const std::function<void(Candidate&, const Outcome&)>& judged) = 0;
};

}  // namespace perfcast::loop
