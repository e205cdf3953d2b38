// Judges the schedules of a JSCOP, which has no program of its own: by Polyite's measurement
// protocol (docs/tune-files.md), or without a command by the estimate alone.
#pragma once

#include "tune/search/state.h"

namespace perfcast::loop {

class CommandJudge final : public Judge {
 public:
  CommandJudge(const Settings& settings, const State& state, std::string jscop)
      : settings_(settings), state_(state), jscop_(std::move(jscop)) {}

  // Throws base::Error if the command breaks the protocol, or rejects a schedule.
  void judge(std::span<Candidate* const> candidates, double best, Clock::time_point deadline,
             const std::function<void(Candidate&, const Outcome&)>& judged) override;
  bool validates() const;

  base::UsedFiles used;  // by the command, for the candidate whose key is "original"

 private:
  std::string key(const std::string& name) const;
  std::vector<std::string> argv(size_t worker) const;
  Outcome outcome_of(const std::string& answer) const;

  const Settings& settings_;
  const State& state_;
  std::string jscop_;
};

// The keys that the command is given or that steer it, with their defaults.
const std::map<std::string, std::string>& command_keys();

}  // namespace perfcast::loop
