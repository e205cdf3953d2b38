// Evaluates the schedules of a JSCOP, which has no program of its own: by Polyite's measurement
// protocol (docs/formats/polyite.md), or without a command by the cost model alone.
#pragma once

#include "tune/measure/state_folder.h"
#include "tune/search/candidate.h"

namespace perfcast::tune {

// Its members throw base::Error if the command breaks the protocol, or rejects a schedule.
class CommandEvaluator final : public Evaluator {
 public:
  CommandEvaluator(const Settings& settings, StateFolder& state, std::string jscop)
      : settings_(settings), state_(state), jscop_(std::move(jscop)) {}

  // Also opens the search in the state folder, so it must be called first.
  Candidate evaluate_original(const Scop& scop);
  void evaluate(std::span<Candidate* const> candidates, double best, Clock::time_point deadline,
                const Done& done) override;
  bool validates() const;

 private:
  std::string key(const std::string& name) const;
  std::vector<std::string> argv(size_t worker) const;
  Outcome outcome_of(const std::string& answer) const;

  const Settings& settings_;
  StateFolder& state_;
  std::string jscop_;
  base::UsedFiles used_;  // what the command read when it timed the original
};

// The keys of a .properties file that concern the command, with their defaults.
const std::map<std::string, std::string>& command_keys();

}  // namespace perfcast::tune
