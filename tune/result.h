// What `perfcast tune` found. Times are seconds inside the nest, summed over its timed calls.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "tune/search/settings.h"

namespace perfcast::loop {

struct Outcome {
  enum class Status : uint8_t {
    timed,
    slow,       // stopped early; it took at least its one time
    estimated,  // nothing can time it
    refused,    // illegal, or too much work for isl or the compiler
    failed,
    wrong
  };
  Status status = Status::failed;
  std::vector<double> seconds;
  std::string detail;
};
inline const std::vector<std::string> status_names{"timed",   "slow",   "estimated",
                                                   "refused", "failed", "wrong"};

struct Trial {
  unsigned generation = 0;
  std::string origin;
  Outcome outcome;
};

// One of the builds that were timed in turn at the end.
struct Timing {
  std::string name;
  std::vector<double> seconds;  // empty if it failed
  std::string failure;

  double median() const {
    std::vector<double> sorted = seconds;
    std::ranges::sort(sorted);
    return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
  }
  // The range of the runs, as a share of their median.
  double noise() const {
    return (std::ranges::max(seconds) - std::ranges::min(seconds)) / median();
  }
};

struct RegionResult {
  std::string function;
  unsigned first_line = 0;
  unsigned last_line = 0;
  size_t statements = 0;
  std::vector<std::pair<std::string, int64_t>> sizes;
  uint64_t calls = 0;

  std::vector<Trial> trials;
  size_t recalled = 0;  // of those, measured by an earlier command
  size_t hopeless = 0;  // others, that the estimate kept from being timed

  std::optional<Timing> original;
  std::vector<Timing> baselines;
  std::vector<Timing> finalists;
  std::optional<Timing> best;

  std::string kept;                // why the original stays; empty if it does not
  std::vector<std::string> loops;  // else, what takes its place
  std::string code;
  bool parallel = false;
  bool validated = false;
  std::string validation;  // what was compared
  std::vector<std::string> notes;
};

struct Result {
  std::string file;
  std::string build;  // the compiler and its flags
  Method method = Method::genetic;
  unsigned threads = 1;
  uint64_t seed = 1;
  double seconds = 0;  // of this command
  std::vector<RegionResult> regions;
  std::vector<std::pair<unsigned, std::string>> refused;  // lines, and why
  std::string output;
};

}  // namespace perfcast::loop
