#include "tune/tune.h"

#include <fmt/ranges.h>

#include "base/dependencies.h"
#include "base/error.h"
#include "tune/measure/bench.h"
#include "tune/codegen/code.h"
#include "tune/measure/command_judge.h"
#include "tune/extract/jscop.h"
#include "tune/codegen/lower.h"
#include "tune/search/search.h"

namespace perfcast::loop {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr int64_t assumed_size = 1024;

Clock::time_point after(Clock::time_point start, double seconds) {
  return start + std::chrono::duration_cast<Clock::duration>(Seconds(seconds));
}

Clock::time_point end_of(const Job& job) {
  return after(job.began, job.settings.seconds.value_or(1e9));
}

Result result_for(const base::Path& file, const Settings& settings) {
  return {
      .file = file, .method = settings.method, .threads = settings.threads, .seed = settings.seed};
}

// Whatever changes what a measurement means.
std::string identity_of(const std::string& input, const std::vector<std::string>& command,
                        const Settings& settings) {
  return base::hash_of(fmt::format("{}\n{}\n{}\n{}", base::hash_of(input), fmt::join(command, "\n"),
                                   fmt::join(settings.launcher, "\n"), settings.threads));
}

// A relative path leads to other files from another folder.
std::string context_of(const Settings& settings) {
  return base::hash_of(base::context_of(settings.launcher) +
                       std::filesystem::current_path().string());
}

class Tuner {
 public:
  Tuner(const Source& source, const std::vector<Baseline>& baselines, const Job& job,
        base::Progress& progress)
      : source_(source),
        baselines_(baselines),
        job_(job),
        settings_(job.settings),
        progress_(progress) {}

  RegionResult tune(const trace::Nest& nest, Clock::time_point end) try {
    RegionResult result{nest.function, nest.first_line, nest.last_line, nest.statements.size()};
    progress_.show(fmt::format("{}: timing the original", nest.function));
    Run probe = this->probe(nest);
    result.calls = probe.calls;
    result.kept = objection(probe);
    if (!result.kept.empty()) return result;
    probe.notes.typical.pop_back();
    probe.notes.least.pop_back();
    for (size_t p = 0; p < nest.parameters.size(); ++p)
      result.sizes.emplace_back(nest.parameters[p].text, probe.notes.typical[p]);
    add_notes(probe, result);

    const Models models(isl_, nest, probe.notes, settings_, true);
    Bench bench(program_, models.plain(), settings_, probe);
    bench.add_baseline("the original", {});
    for (const Baseline& baseline : baselines_) bench.add_baseline(baseline.name, baseline.flags);
    const Clock::time_point deadline = end - std::min(bench.reserve(), (end - Clock::now()) / 2);
    const std::vector<Candidate> ranked =
        search({models, settings_, bench, state_, progress_, deadline}, result);
    bench.final(ranked, result, [&](double done) {
      progress_.show(done, fmt::format("{}: timing the finalists", nest.function));
    });
    if (result.trials.empty()) result.kept = "the time was up before any candidate was tried";
    return result;
  } catch (const TooHard& error) {
    return {.function = nest.function,
            .first_line = nest.first_line,
            .last_line = nest.last_line,
            .kept = error.what()};
  }

  const Program& program() const { return program_; }

 private:
  // The original, with its calls and sizes noted.
  Run probe(const trace::Nest& nest) {
    isl_.allow(10 * settings_.isl_operations);
    std::vector<Build> builds;
    try {
      const Model model(isl_, nest, {});
      program_.choose(model);
      builds.push_back(
          {.name = Program::probe, .code = program_.original(), .before = noting_code(model)});
    } catch (const isl::exception&) {
      throw TooHard("the nest is too much work for isl; mark a part of it");
    }
    program_.build(builds);
    base::require(builds[0].failure.empty(),
                  "cannot build {}; give tune a whole program, with its other files and libraries "
                  "after --: {}",
                  source_.file.string(), builds[0].failure);
    state_.leave();
    program_.patience.reset();
    const Clock::time_point began = Clock::now();
    Run run = program_.run({{Program::probe, Program::probe}})[0];
    base::require(
        run.calls > 0 || run.failure.empty(),
        "{} fails before the nest at line {} has run; it gets the arguments of --args, and no "
        "standard input: {}",
        source_.file.string(), nest.first_line, run.failure);
    program_.patience = 30 + 10 * Seconds(Clock::now() - began).count();
    if (!objection(run).empty()) return run;

    // The sizes may come from a file. How many calls fit into the probe varies, so the first stays.
    const base::Path fresh = state_.run(Program::probe);
    const std::string input =
        fmt::format("{}{}{}", base::read_file(program_.binary(Program::probe)), program_.original(),
                    fmt::join(run.first_notes, " "));
    state_.enter(identity_of(input, source_.arguments, settings_), context_of(settings_),
                 job_.again);
    state_.depend_on(context_of(settings_), program_.used_files());
    if (!program_.recall(Program::probe))
      std::filesystem::rename(fresh, state_.run(Program::probe));
    return program_.recall(Program::probe).value();
  }

  static std::string objection(const Run& probe) {
    if (probe.end == "threads") return "several threads of the program run it at once";
    if (probe.calls == 0) return "the program never runs it; give it arguments with --args";
    if (probe.notes.typical.back() == 0)
      return "in the program's run its arrays overlap, a pointer is null, or a subscript leaves "
             "its row or its type";
    return "";
  }

  void add_notes(const Run& probe, RegionResult& result) const {
    if (probe.end == "done") {
      result.notes.push_back(fmt::format(
          "The program was ended after call {} of the nest, which had then taken two seconds. Any "
          "later calls were not timed.",
          probe.calls));
    }
    if (probe.seconds < 0.002)
      result.notes.emplace_back(
          "The nest takes under 2 ms, which is hard to time; try larger sizes.");
    if (probe.processors < settings_.threads) {
      result.notes.push_back(fmt::format("The runs had {} processors for their {} threads.",
                                         probe.processors, settings_.threads));
    }
    if (settings_.jobs > 1 && settings_.launcher.empty())
      result.notes.emplace_back(
          "Runs shared this machine and were not pinned, so their times are unsure.");
  }

  const Source& source_;
  const std::vector<Baseline>& baselines_;
  const Job& job_;
  const Settings& settings_;
  base::Progress& progress_;
  base::IslContext isl_;
  State state_{job_.state};
  Program program_{source_, settings_, state_};
};

// With the file's own line ends.
std::string like(const std::string& file, const std::string& code) {
  if (file.find("\r\n") == std::string::npos) return code;
  std::string result;
  for (const char letter : code) {
    if (letter == '\n' && !result.ends_with('\r')) result += '\r';
    result += letter;
  }
  return result;
}

}  // namespace

Result tune_program(const Source& source, const std::vector<trace::Nest>& nests,
                    const std::vector<Baseline>& baselines, const Job& job,
                    base::Progress& progress) {
  Result result = result_for(source.file, job.settings);
  result.build =
      fmt::format("{} {}", fmt::join(source.compiler, " "), fmt::join(source.flags, " "));
  Tuner tuner(source, baselines, job, progress);
  size_t copied = 0;
  for (const trace::Nest& nest : nests) {
    const Clock::time_point now = Clock::now();
    const auto share = (end_of(job) - now) / static_cast<int>(nests.size() - result.regions.size());
    const RegionResult& region = result.regions.emplace_back(tuner.tune(nest, now + share));
    if (!region.kept.empty()) continue;
    result.output +=
        source.text.substr(copied, nest.begin - copied) + like(source.text, region.code);
    copied = nest.end;
  }
  result.output += source.text.substr(copied);
  if (copied > 0) {
    const std::string failure =
        tuner.program().failure_of(result.output, openmp_flags(result.output));
    base::require(failure.empty(), "the tuned file does not compile, which is a fault of ours: {}",
                  failure);
  }
  result.seconds = Seconds(Clock::now() - job.began).count();
  return result;
}

Result tune_jscop(const base::Path& file, const std::map<std::string, int64_t>& sizes,
                  const Job& job, base::Progress& progress) {
  const Settings& settings = job.settings;
  const base::IslContext isl;
  isl.allow(10 * settings.isl_operations);
  const trace::Nest nest = read_jscop(file, isl);
  Result result = result_for(file, settings);
  result.output = base::read_file(file);
  RegionResult& region = result.regions.emplace_back();
  region.function = nest.function;
  region.statements = nest.statements.size();
  Sizes typical;
  for (const trace::NestParameter& parameter : nest.parameters) {
    const bool given = sizes.contains(parameter.id);
    typical.typical.push_back(given ? sizes.at(parameter.id) : assumed_size);
    region.sizes.emplace_back(parameter.id, typical.typical.back());
    if (!given) {
      region.notes.push_back(fmt::format("The estimate assumes {} = {}; paramValMappings sets it.",
                                         parameter.id, assumed_size));
    }
  }
  for (const auto& [name, size] : sizes) {
    if (std::ranges::count(nest.parameters, name, &trace::NestParameter::id) == 0)
      region.notes.push_back(fmt::format("paramValMappings sets {}, which is no parameter.", name));
  }
  const Models models(isl, nest, typical, settings, false);
  State state(job.state);
  std::vector<std::string> command = settings.command.argv;
  for (const auto& [key, value] : settings.command.keys)
    command.push_back(fmt::format("{}={}", key, value));
  state.enter(identity_of(result.output, command, settings), context_of(settings), job.again);
  CommandJudge judge(settings, state, result.output);

  const Space& space = models.plain().space;
  Candidate original{
      {Rows(space.original.begin(), space.original.end()), std::vector<Tuning>(space.statements())},
      &models.plain()};
  original.plan = plan_of(tree_of(original.genome, space), original.genome.tunings, space, 1);
  original.key = "original";
  original.outcome = state.recall(original.key);
  if (!original.outcome) {
    judge.judge(std::array{&original}, HUGE_VAL, Clock::time_point::max(),
                [](Candidate& one, const Outcome& outcome) { one.outcome = outcome; });
    base::require(original.works(), "measurementCommand cannot time the original: {}",
                  original.outcome->detail);
  }
  base::forget_folder(judge.used, job.state);
  state.depend_on(context_of(settings), judge.used);
  state.remember(original.key, *original.outcome);
  const std::vector<Candidate> ranked =
      search({models, settings, judge, state, progress, end_of(job), result.output}, region);
  if (settings.command.argv.empty()) {
    region.notes.emplace_back(
        "Nothing was timed: without a measurementCommand, the estimate chose.");
  } else {
    region.original = {"the original", original.outcome->seconds};
    region.notes.emplace_back("These times are the search's own; no finalist was timed again.");
    if (!ranked.empty())
      region.finalists = {
          {fmt::format("schedule {}", ranked[0].index), ranked[0].outcome->seconds}};
  }
  if (ranked.empty() ||
      (region.original && !settings.always && region.finalists[0].median() >= original.fitness())) {
    region.kept = "no candidate was faster";
  } else {
    isl.allow(0);
    result.output = jscop_text(ranked[0].plan, models.plain(), result.output);
    region.loops = describe(ranked[0].plan, models.plain());
    if (region.original) region.best = region.finalists[0];
    region.validated = judge.validates();
    if (region.validated) region.validation = "the output, by measurementCommand";
  }
  result.seconds = Seconds(Clock::now() - job.began).count();
  return result;
}

}  // namespace perfcast::loop
