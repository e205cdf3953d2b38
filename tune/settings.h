// What steers a search. docs/tune-files.md gives the names that a .properties file has for these.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace perfcast::loop {

enum class Method : uint8_t { genetic, random, letsee };
inline const std::vector<std::string> method_names{"genetic", "random", "letsee"};

enum class Operator : uint8_t { rows, block, prefix, suffix, weights, row_crossover, geometric };

struct Sampling {
  static constexpr int all = -1;
  static constexpr int any = -2;  // drawn for each schedule
  int rays = 2;                   // at most, in a row
  int lines = 2;
  unsigned ray_weights = 3;
  unsigned line_weights = 3;
  double carry = 0.4;  // how likely a row is made to carry dependences
};

// Polyite's protocol: a program that is given a JSCOP and prints how long it ran.
struct MeasurementCommand {
  std::vector<std::string> argv;
  std::map<std::string, std::string> keys;  // those of the .properties file that it is passed
};

struct Settings {
  Method method = Method::genetic;
  uint64_t seed = 1;
  unsigned threads = 1;
  std::optional<uint64_t> evaluations;
  std::optional<double> seconds;
  std::optional<uint64_t> generations;
  std::optional<double> settled;  // stop once the best improves by less than this share
  unsigned window = 10;           // over so many generations

  Sampling sampling;
  unsigned population = 12;
  double survivors = 0.5;
  double newcomers = 0.05;
  double strength = 0.1;  // of a mutation, before annealing
  bool convex_annealing = false;
  unsigned denominator = 3;
  std::set<Operator> disabled;
  bool estimate = true;  // whether it keeps hopeless candidates from being timed

  bool always = false;   // take the best candidate even if the original is faster
  unsigned repeats = 5;  // of each finalist
  double compile_seconds = 60;
  std::optional<double> run_seconds;
  uint64_t isl_operations = 3'000'000;
  unsigned jobs = 1;
  std::vector<std::string> launcher;
  MeasurementCommand command;

  std::string population_prefix;  // of each generation's files, if they are not in the state
  std::string csv_prefix;
  std::vector<std::string> imports;  // JSCOP files and generations to start from
  unsigned first_generation = 0;
};

}  // namespace perfcast::loop
