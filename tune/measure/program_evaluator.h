// Times candidates in the user's own program, and compares their results with the original's.
#pragma once

#include "tune/measure/program.h"

namespace perfcast::loop {

class Bench final : public Judge {
 public:
  // `probe` is the original's first run, which counted its calls.
  Bench(const Program& program, const Model& plain, const Settings& settings, const Run& probe);

  // Builds the original, with these flags too, and times it once. It then joins the final.
  void add_baseline(const std::string& name, const std::vector<std::string>& flags);
  // How long the final and the comparison will take.
  Clock::duration reserve() const;

  void judge(std::span<Candidate* const> candidates, double best, Clock::time_point deadline,
             const std::function<void(Candidate&, const Outcome&)>& judged) override;

  // Times the first of `ranked` and the baselines in turn, and gives `result` the winner or the
  // reason that there is none.
  void final(const std::vector<Candidate>& ranked, RegionResult& result,
             const std::function<void(double)>& progress);

 private:
  struct Comparison {
    Outcome::Status status;  // timed if they are equal, wrong if not, and failed if that is unknown
    std::string words;
  };

  Build build_of(const Candidate& candidate) const;
  Comparison compare(const Candidate& candidate) const;
  void time(std::span<Candidate* const> group, double& best,
            const std::function<void(Candidate&, const Outcome&)>& judged);

  const Program& program_;
  const Model& plain_;
  const Settings& settings_;
  Run probe_;
  Run original_;
  bool rounds_otherwise_ = false;  // a right candidate has differed under the user's flags
  std::vector<std::pair<std::string, Timing>> baselines_;  // by their builds; the original first
  Clock::duration baseline_round_{};
  Clock::duration original_round_{};
  Clock::duration building_{};
};

// What the compiler needs for the plan's pragmas.
std::vector<std::string> openmp_flags(const std::string& code);

}  // namespace perfcast::loop
