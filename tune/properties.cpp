#include "tune/properties.h"

#include <fmt/ranges.h>

#include <charconv>

#include "base/error.h"
#include "base/messages.h"
#include "base/text.h"
#include "base/thread_team.h"
#include "base/words.h"
#include "tune/measure/command_evaluator.h"

namespace perfcast::tune {
namespace {

// Polyite's keys for its other samplers, its classifier, its islands and its own bookkeeping.
constexpr std::string_view without_meaning =
    "barvinokBinary barvinokLibraryPath benchmarkingSurrenderTimeout completeSchedules "
    "decTreeMinSamplesLeaf depsWeighingMethod evaluateScheds evaluationStrategy evolutionTimeout "
    "executionMode expectPrevectorization exportPopulationToCSV exportSchedulesToJSCOPFiles "
    "filterImportedPopulation gaCpuTerminationCriterion genSchedsMaxAllowedConseqFailures "
    "insertSetNodes jscopFolderPrefix learningAlgorithm learningSet linIndepVectsDoNotFixDims "
    "logFile logToFile maxNumNewSchedsFromCrossover maxNumSchedsAtOnce migrationRate "
    "migrationStrategy migrationVolume moveVertices normalizeFeatures "
    "numSchedTreeSimplDurationMeasurements numScheduleGenThreads probabilityToMutateGeneratorCoeff "
    "pythonVEnvLocation randForestMaxFeatures randForestNTree randSchedsTimeout "
    "rayPruningThreshold samplingStrategy schedCoeffsAbsMax schedCoeffsExpectationValue "
    "schedCoeffsMax schedCoeffsMin schedTreeSimplDivideCoeffsByGCD "
    "schedTreeSimplElimSuperfluousDimNodes schedTreeSimplElimSuperfluousSubTrees "
    "schedTreeSimplRebuildDimScheds schedTreeSimplRemoveCommonOffset scheduleEquivalenceRelation "
    "simplifySchedTrees splitLoopBodies tilingPermitInnerSeq";

struct Entry {
  std::string key;
  std::string value;
  size_t line = 0;
};

std::map<std::string, Entry> entries_of(std::string_view text, const std::string& file) {
  base::require(text.find('\0') == std::string_view::npos,
                "{} is not text in UTF-8; save it as that", file);
  text = base::without_byte_order_mark(text);
  const bool old_mac = text.find('\n') == std::string_view::npos;
  const std::vector<std::string> lines = base::split(text, old_mac ? '\r' : '\n');
  std::map<std::string, Entry> entries;
  for (size_t i = 0; i < lines.size(); ++i) {
    std::string line = lines[i];
    const size_t number = i + 1;
    if (line.empty() || line[0] == '#' || line[0] == '!') continue;
    while (line.ends_with('\\') && i + 1 < lines.size())
      line = line.substr(0, line.size() - 1) + lines[++i];
    const size_t sign = line.find_first_of("=:");
    base::require(sign != std::string::npos && sign > 0, "{}:{}: write it as key = value", file,
                  number);
    line[sign] = '\n';
    const std::vector<std::string> sides = base::split(line, '\n');
    entries[base::lower_case(sides[0])] = {sides[0], sides[1], number};
  }
  return entries;
}

std::optional<double> number_in(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

class Reader {
 public:
  Reader(std::string_view text, const std::string& file, Settings defaults)
      : file_(file), entries_(entries_of(text, file)), result_{std::move(defaults)} {}

  Properties read() {
    read_search();
    read_sampling();
    read_measuring();
    read_files();
    const std::vector<std::string> known = base::split(base::lower_case(without_meaning), ' ');
    for (const auto& [key, entry] : entries_)
      (std::ranges::count(known, key) != 0 ? result_.unused : result_.unknown).push_back(entry.key);
    return result_;
  }

 private:
  // Polyite writes NONE for "not set".
  bool take(const std::string& key) {
    auto entry = entries_.extract(base::lower_case(key));
    if (entry) last_ = entry.mapped();
    return entry && base::lower_case(last_.value) != "none";
  }

  void expect(bool condition, const std::string& what) const {
    base::require(condition, "{}:{}: {} is '{}', and must be {}", file_, last_.line, last_.key,
                  last_.value.substr(0, 80), what);
  }

  // Also accepts a fraction, such as "(1 / 2)".
  double number(double least, double most, bool whole) const {
    std::string text = last_.value;
    if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
    expect(!whole || !base::may_have_thousands(text), "written without separators");
    const std::vector<std::string> parts = base::split(text, '/');
    const std::optional<double> below = parts.size() == 2 ? number_in(parts[1]) : 1;
    const double value = number_in(parts[0]).value_or(NAN) / below.value_or(NAN);
    expect(parts.size() <= 2 && value >= least && value <= most &&
               (!whole || value == std::floor(value)),
           fmt::format("a {}number from {:g} to {:g}", whole ? "whole " : "", least, most));
    return value;
  }

  template <class T>
  void count(const char* key, T& target, double least, double most) {
    if (take(key)) target = static_cast<uint64_t>(number(least, most, true));
  }
  template <class T>
  void real(const char* key, T& target, double least, double most) {
    if (take(key)) target = number(least, most, false);
  }
  bool truth() const {
    const std::string word = base::lower_case(last_.value);
    expect(word == "true" || word == "false", "true or false");
    return word == "true";
  }

  void read_search() {
    count("seed", settings_.seed, 0, 0x1p53);
    if (take("numScheds")) {
      settings_.evaluations = number(1, 1e9, true);
      settings_.method = Method::random;
    }
    if (take("boundSchedCoeffs") && truth()) settings_.method = Method::letsee;
    count("regularPopulationSize", settings_.population, 2, 10'000);
    count("maxGenerationToReach", settings_.generations, 0, 1e9);
    if (settings_.generations) settings_.method = Method::genetic;
    real("fractionOfSchedules2Keep", settings_.elite_share, 0, 1);
    real("shareOfRandSchedsInPopulation", settings_.random_share, 0, 1);
    real("probabilityToMutateSchedRow", settings_.mutation_rate, 0, 1);
    count("generatorCoeffMaxDenominator", settings_.denominator, 1, 1000);
    real("convergenceTerminationCriterionThreshold", settings_.min_improvement, 0, 1);
    count("convergenceTerminationCriterionWindowSize", settings_.window, 1, 1e6);
    if (take("useConvexAnnealingFunction")) settings_.convex_annealing = truth();
    static constexpr std::array operators{
        "replaceDimsEnabled",       "replaceBlocksOfDimsEnabled",   "replacePrefixEnabled",
        "replaceSuffixEnabled",     "mutateGeneratorCoeffsEnabled", "rowCrossoverEnabled",
        "geometricCrossoverEnabled"};
    for (size_t i = 0; i < operators.size(); ++i) {
      if (take(operators.at(i)) && !truth()) settings_.disabled.insert(static_cast<Origin>(i));
    }
  }

  void read_sampling() {
    Sampling& sampling = settings_.sampling;
    const auto limit = [&](const char* key, int& target) {
      if (!take(key)) return;
      const std::string word = base::lower_case(last_.value);
      target = word == "all"    ? Sampling::all
               : word == "rand" ? Sampling::any
                                : number(0, 1e6, true);
    };
    limit("initPopulationNumRays", sampling.rays);
    limit("initPopulationNumLines", sampling.lines);
    limit("maxNumRays", sampling.rays);
    limit("maxNumLines", sampling.lines);
    count("rayCoeffsRange", sampling.ray_weights, 1, 1000);
    count("lineCoeffsRange", sampling.line_weights, 1, 1000);
    real("probabilityToCarryDep", sampling.carry, 0, 1);
    count("islComputeout", settings_.isl_operations, 0, 1e15);
    if (!take("paramValMappings") || last_.value.empty()) return;
    for (const std::string& pair : base::split(last_.value, ',')) {
      const std::vector<std::string> sides = base::split(pair, '=');
      const auto size = sides.size() == 2 ? base::parse_count(sides[1]) : std::nullopt;
      expect(size && *size < 1U << 30, "a list such as n=1000,m=1200");
      settings_.sizes[sides[0]] = *size;
    }
  }

  void read_measuring() {
    count("numExecutionTimeMeasurements", settings_.repeats, 1, 1000);
    count("numMeasurementThreads", settings_.jobs, 1, 4096);
    real("compilationTimeout", settings_.compile_seconds, 0.001, 1e9);
    real("measurementTimeout", settings_.run_seconds, 0.001, 1e9);
    if (take("measurementCommand")) {
      std::istringstream words(last_.value);
      settings_.command.argv.assign(std::istream_iterator<std::string>(words), {});
    }
    for (const auto& [key, otherwise] : command_keys()) {
      if (!take(key)) continue;
      const bool is_truth = otherwise == "true" || otherwise == "false";
      settings_.command.keys[key] = !is_truth ? last_.value : truth() ? "true" : "false";
    }
  }

  void read_files() {
    if (take("populationFilePrefix")) settings_.population_prefix = last_.value;
    if (take("csvFilePrefix")) settings_.csv_prefix = last_.value;
    uint64_t generation = 0;
    count("currentGeneration", generation, 0, 1e9);
    const bool import = take("importScheds") && truth();
    if (generation == 0 && !import) return;
    base::require(!settings_.population_prefix.empty(),
                  "{}: to start from a generation, give its populationFilePrefix", file_);
    settings_.imports.insert(settings_.imports.begin(),
                             fmt::format("{}{}.json", settings_.population_prefix, generation));
    settings_.first_generation = generation + 1;
  }

  const std::string& file_;
  std::map<std::string, Entry> entries_;
  Entry last_;
  Properties result_;
  Settings& settings_ = result_.settings;
};

}  // namespace

Properties read_properties(std::string_view text, const std::string& file, Settings defaults) {
  return Reader(text, file, std::move(defaults)).read();
}

Settings settings_of(const Request& request) {
  constexpr double default_seconds = 120;
  constexpr uint64_t default_estimates = 100;
  const std::string& file = request.properties;
  const std::string text = file.empty() ? "" : base::read_input(file, 1, "a .properties file");
  auto [settings, unused, unknown] = read_properties(text, file, request.settings);
  if (!unknown.empty())
    base::say(fmt::format("{}: unknown keys: {}", file, fmt::join(unknown, ", ")));
  if (!unused.empty()) {
    base::say(fmt::format("{}: these keys of Polyite's have no effect here: {}", file,
                          fmt::join(unused, ", ")));
  }
  settings.method = request.method.value_or(settings.method);
  settings.seed = request.seed.value_or(settings.seed);
  settings.threads = request.threads.value_or(base::available_processors());
  settings.jobs = request.jobs.value_or(settings.jobs);
  settings.repeats = request.repeats.value_or(settings.repeats);
  if (request.evaluations) settings.evaluations = request.evaluations;
  const bool has_command = !settings.command.argv.empty();
  if (!settings.evaluations && !settings.generations && !settings.seconds) {
    settings.seconds = default_seconds;
    if (request.is_jscop() && !has_command) settings.evaluations = default_estimates;
  }
  if (request.is_jscop()) return settings;
  if (has_command)
    base::say("measurementCommand is for a JSCOP; a program is built and timed by tune itself");
  using base::words::operator+;
  if (const auto numactl = settings.command.keys.find("numactlConf");
      numactl != settings.command.keys.end())
    settings.launcher = settings.launcher + base::split_words("numactl " + numactl->second);
  return settings;
}

}  // namespace perfcast::tune
