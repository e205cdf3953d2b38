#include "tune/report/report.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "base/thread_team.h"
#include "base/words.h"
#include "cli/verbs.h"
#include "tune/extract/nests.h"
#include "tune/search/properties.h"
#include "tune/tune.h"

namespace perfcast::cli {
namespace {

constexpr double default_seconds = 120;
constexpr uint64_t default_estimates = 100;

struct TuneOptions {
  std::string file;
  std::string output;
  std::vector<std::string> functions;
  std::string compiler = "clang-19";
  std::string arguments;
  std::vector<std::string> baselines;
  std::vector<std::string> flags;
  std::vector<std::string> imports;
  std::string properties;
  std::string state = "perfcast.tune";
  JobOptions runner;
  std::optional<loop::Method> method;
  std::optional<uint64_t> evaluations;
  std::optional<double> seconds;
  std::optional<uint64_t> threads;
  std::optional<uint64_t> seed;
  std::optional<uint64_t> repeats;
  bool estimate = true;
  bool always = false;
  bool again = false;
  ResultFiles files;

  bool is_jscop() const {
    return base::lower_case(base::Path(file).filename().string()).find(".jscop") !=
           std::string::npos;
  }
};

// Options win over the file.
loop::Properties properties_of(const TuneOptions& options) {
  loop::Properties properties;
  if (!options.properties.empty())
    properties = loop::read_properties(
        base::read_input(options.properties, 1, "a .properties file"), options.properties);
  if (!properties.unknown.empty())
    say(fmt::format("{}: unknown keys: {}", options.properties,
                    fmt::join(properties.unknown, ", ")));
  if (!properties.unused.empty()) {
    say(fmt::format("{}: these keys of Polyite's have no effect here: {}", options.properties,
                    fmt::join(properties.unused, ", ")));
  }
  loop::Settings& settings = properties.settings;
  settings.method = options.method.value_or(settings.method);
  settings.seed = options.seed.value_or(settings.seed);
  settings.threads = options.threads.value_or(base::available_processors());
  settings.jobs = options.runner.jobs.value_or(settings.jobs);
  settings.repeats = options.repeats.value_or(settings.repeats);
  settings.estimate = options.estimate;
  settings.always = options.always;
  settings.launcher = options.runner.launcher;
  settings.imports.insert(settings.imports.end(), options.imports.begin(), options.imports.end());
  if (options.evaluations) settings.evaluations = options.evaluations;
  settings.seconds = options.seconds;
  if (!settings.evaluations && !settings.generations && !settings.seconds) {
    settings.seconds = default_seconds;
    if (options.is_jscop() && settings.command.argv.empty())
      settings.evaluations = default_estimates;
  }
  if (options.is_jscop()) return properties;
  if (!settings.command.argv.empty())
    say("measurementCommand is for a JSCOP; a program is built and timed by tune itself");
  if (settings.command.keys.contains("numactlConf")) {
    for (const std::string& word :
         base::split_words("numactl " + settings.command.keys["numactlConf"]))
      settings.launcher.push_back(word);
  }
  return properties;
}

loop::Result tune_program(const TuneOptions& options, const loop::Job& job,
                          base::Progress& progress) {
  using Kind = rewriter::Argument::Kind;
  loop::Source source{.file = options.file,
                      .text = base::read_source(options.file),
                      .compiler = base::split_words(options.compiler),
                      .arguments = base::split_words(options.arguments)};
  base::require<base::UsageError>(!source.compiler.empty(), "--cc must name a compiler");
  std::vector<std::string> argv{source.compiler.back(), "-O3"};
  if (std::ranges::any_of(options.flags, [](auto& flag) { return flag.starts_with("-O"); }))
    argv.pop_back();
  argv.insert(argv.end(), options.flags.begin(), options.flags.end());
  argv.push_back(std::filesystem::absolute(options.file));
  rewriter::CommandLine command = rewriter::read_command_line(argv);
  const rewriter::Argument own = command.arguments.back();
  base::require<base::UsageError>(
      own.kind == Kind::source && command.links,
      "{} must be C, C++ or a JSCOP, and the flags must build a program", options.file);
  command.arguments.pop_back();
  source.language = own.language;
  for (const rewriter::Argument& argument : command.arguments) {
    const auto add = [&](std::vector<std::string>& list) {
      list.insert(list.end(), argument.words.begin(), argument.words.end());
    };
    if (argument.kind == Kind::output || argument.kind == Kind::dependencies) continue;
    add(argument.kind == Kind::source ? source.other_sources : source.flags);
    if (argument.kind != Kind::source && argument.kind != Kind::input) add(source.compile_flags);
  }
  source.compile_flags.emplace_back("-w");

  rewriter::Compilation compilation = command.compilation(own);
  compilation.file = options.file;
  const rewriter::Nests found = rewriter::extract_nests(compilation, options.functions);
  for (const auto& [line, reason] : found.refused)
    say(fmt::format("{}:{}: not tuned: {}", options.file, line, reason));
  base::require(!found.nests.empty(), "{} has no affine loop nest to tune", options.file);
  base::require<base::UsageError>(job.settings.imports.empty() || found.nests.size() == 1,
                                  "{} has {} nests, and an imported schedule is for one",
                                  options.file, found.nests.size());
  std::vector<loop::Baseline> baselines;
  for (const std::string& flags : options.baselines)
    baselines.push_back({flags, base::split_words(flags)});
  loop::Result result = loop::tune_program(source, found.nests, baselines, job, progress);
  for (const auto& [line, reason] : found.refused) result.refused.emplace_back(line, reason);
  return result;
}

int tune(const TuneOptions& options) {
  using base::words::operator+;
  const std::vector<std::string> inputs =
      files_named_by(options.imports + options.flags + base::split_words(options.arguments) +
                     base::split_words(options.compiler)) +
      std::vector{options.file, options.properties, options.state};
  options.files.check(inputs, {options.output});
  base::require<base::UsageError>(
      !options.is_jscop() ||
          (options.flags.empty() && options.baselines.empty() && options.functions.empty()),
      "a JSCOP is not compiled, so it takes no flags, --baseline or --function");
  const loop::Properties properties = properties_of(options);
  const loop::Job job{properties.settings, options.state, options.again};
  loop::Result result;
  {
    base::Progress progress;
    result = options.is_jscop() ? loop::tune_jscop(options.file, properties.sizes, job, progress)
                                : tune_program(options, job, progress);
  }
  deliver(report::tune_text(result, style_for(stdout)), stdout,
          options.files.forms(
              [&] { return report::tune_json(result); }, [&] { return report::tune_html(result); },
              [&](report::ImageFormat format) { return report::tune_plot(result, format); },
              {{options.output, [&] { return result.output; }}}));
  return 0;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<TuneOptions>();
  flags.text({"file", "", "a whole program in C or C++, or a .jscop file"}, options->file);
  flags.require("file");
  flags.text({"-o,--output", "FILE", "where to write the tuned file"}, options->output);
  flags.require("--output");
  flags.list({"--function", "NAME", "tune its affine nests, and not the #pragma scop regions"},
             options->functions);
  flags.text({"--cc", "COMPILER", "to build with (clang-19)"}, options->compiler);
  flags.text({"--args", "WORDS", "the program's own arguments"}, options->arguments);
  flags.list({"--baseline", "FLAGS", "time the original with these flags too"}, options->baselines);
  for (const char* name : {"--args", "--baseline"}) flags.allow_any_words(name);
  flags.number({"-j,--threads", "N", "threads for OpenMP to use (one per processor)"},
               options->threads, 1, 4096);
  flags.number(
      {"--time-limit", "SECONDS", "for the whole command (120, unless --evaluations is given)"},
      options->seconds, 0, 1e8);
  flags.number({"--evaluations", "N", "candidates for each nest"}, options->evaluations, 1, 1e9);
  flags.choice({"--search", "METHOD", "genetic, random or letsee (genetic)"}, loop::method_names,
               [=](size_t index) { options->method = static_cast<loop::Method>(index); });
  flags.number({"--seed", "N", "of the search (1)"}, options->seed, 0, 1e18);
  flags.number({"--repeats", "N", "runs of each finalist (5)"}, options->repeats, 1, 1000);
  flags.toggle("--no-estimate", "time every candidate, however hopeless it looks",
               options->estimate, false);
  flags.toggle("--always", "write the best candidate even if the original is faster",
               options->always);
  flags.list({"--import", "FILE", "start also from this JSCOP, or from a generation's JSON"},
             options->imports);
  flags.text({"--properties", "FILE", "settings, with Polyite's keys"}, options->properties);
  flags.text({"--state", "DIR", "where measurements are kept, to resume from (perfcast.tune)"},
             options->state);
  flags.toggle("--again", "forget this input's measurements first", options->again);
  options->runner.declare(flags, "measurements");
  options->files.declare(flags, "the convergence");
  flags.command("[-- FLAGS]", options->flags);
  return [=] { return tune(*options); };
}

}  // namespace

Verb tune_verb() {
  return {
      "tune", "Search for faster loops, and write them as C; compiler flags go after --",
      "  perfcast tune examples/loops/gemm.c -o fast.c -- -O3 -march=native\n"
      "  perfcast tune solver.c --function relax --baseline '-mllvm -polly' -o fast.c -- util.c\n"
      "  perfcast tune kernel.jscop --properties polyite.properties -o kernel.jscop.new",
      declare};
}

}  // namespace perfcast::cli
