// Times candidates in the user's own program, and compares their results with the original's.
#pragma once

#include "base/progress.h"
#include "tune/measure/program.h"

namespace perfcast::tune {

class ProgramEvaluator final : public Evaluator {
 public:
  // Builds the original, also with the flags of each baseline, and times each build once.
  ProgramEvaluator(const Program& program, const Scop& plain, const Settings& settings,
                   const Run& probe, const std::vector<std::string>& baselines);

  void evaluate(std::span<Candidate* const> candidates, double best, Clock::time_point deadline,
                const Done& done) override;

  // An estimate of how long choose_winner() will take.
  Clock::duration time_for_finalists() const;
  // Times the first of `ranked` and the baselines in turn, and gives `result` the fastest candidate
  // that passes validation, or the reason that there is none.
  void choose_winner(const std::vector<Candidate>& ranked, RegionResult& result,
                     base::Progress& progress);

 private:
  struct Validation {
    Status status;  // timed if the results are equal, wrong if not, and failed if that is unknown
    std::string detail;
    std::vector<Comparison> comparisons;
  };

  void add_baseline(const std::optional<std::string>& flags);
  Build build_of(const Candidate& candidate) const;
  std::string run_name(const Candidate& candidate, int number) const;
  Validation validate(const Candidate& candidate) const;
  void time(std::span<Candidate* const> group, double& best, const Done& done);

  const Program& program_;
  const Scop& plain_;
  const Settings& settings_;
  Run probe_;
  Run original_;
  bool rounds_differently_ = false;  // a correct candidate has differed under the user's flags
  std::vector<std::pair<std::string, Timing>> baselines_;  // by build name; the original first
  // Wall-clock times, which include the program's set-up.
  double baselines_seconds_ = 0;
  double original_seconds_ = 0;
  double build_seconds_ = 0;
};

// The flags that the code's pragmas need.
std::vector<std::string> openmp_flags(const std::string& code);

}  // namespace perfcast::tune
