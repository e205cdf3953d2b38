// The settings of a search. docs/formats/polyite.md gives their keys in a .properties file.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace perfcast::tune {

enum class Method : uint8_t { learned, genetic, random, letsee };
inline const std::vector<std::string> method_names{"learned", "genetic", "random", "letsee"};
inline const std::string& name_of(Method method) {
  return method_names.at(static_cast<size_t>(method));
}

// What made a candidate. The first seven are Polyite's genetic operators.
enum class Origin : uint8_t {
  row_mutation,
  block_mutation,
  prefix_mutation,
  suffix_mutation,
  weight_mutation,
  row_crossover,
  geometric_crossover,
  tuning_mutation,
  tuning_crossover,
  original,
  isl,
  imported,
  random,
  letsee
};
// As stored in the population files.
inline const char* name_of(Origin origin) {
  static constexpr std::array names{"row mutation",
                                    "block mutation",
                                    "prefix mutation",
                                    "suffix mutation",
                                    "weight mutation",
                                    "row crossover",
                                    "geometric crossover",
                                    "tuning mutation",
                                    "tuning crossover",
                                    "original",
                                    "isl",
                                    "imported",
                                    "random",
                                    "letsee"};
  return names.at(static_cast<size_t>(origin));
}

struct Sampling {
  static constexpr int all = -1;
  static constexpr int any = -2;  // a random limit for each schedule
  int rays = 2;                   // the most in one row
  int lines = 2;
  unsigned ray_weights = 3;
  unsigned line_weights = 3;
  double carry = 0.4;  // the probability that a row is forced to carry dependences
};

// Polyite's protocol: a program that is given a JSCOP and prints how long it ran.
struct MeasurementCommand {
  std::vector<std::string> argv;
  std::map<std::string, std::string> keys;  // its keys in the .properties file
};

struct Settings {
  Method method = Method::learned;
  uint64_t seed = 1;
  unsigned threads = 1;
  std::optional<uint64_t> evaluations;
  std::optional<double> seconds;
  std::optional<uint64_t> generations;
  std::optional<double> min_improvement;  // stop once the best improves by less than this share
  unsigned window = 10;                   // over this many generations

  Sampling sampling;
  unsigned population = 12;
  double elite_share = 0.5;    // of the population, kept for the next generation
  double random_share = 0.05;  // of the population, drawn at random and not bred
  double mutation_rate = 0.1;  // before annealing
  bool convex_annealing = false;
  unsigned denominator = 3;  // the largest of a mutated weight
  std::set<Origin> disabled;
  bool use_cost_model = true;  // to choose tunings, and to prune candidates before timing

  bool always = false;   // take the best candidate even if the original is faster
  unsigned repeats = 5;  // of each finalist
  double compile_seconds = 60;
  std::optional<double> run_seconds;
  uint64_t isl_operations = 3'000'000;
  unsigned jobs = 1;
  std::vector<std::string> launcher;
  MeasurementCommand command;
  std::map<std::string, int64_t> sizes;  // of a JSCOP's parameters

  std::string state = "perfcast.tune";  // the folder that keeps the measurements
  bool again = false;                   // discard this input's measurements first
  std::string population_prefix;        // of each generation's files, if not in the state folder
  std::string csv_prefix;
  std::vector<std::string> imports;  // JSCOP files and generations to start from
  unsigned first_generation = 0;
};

}  // namespace perfcast::tune
