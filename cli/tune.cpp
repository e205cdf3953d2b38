#include "tune/tune.h"

#include <memory>

#include "base/words.h"
#include "cli/shared_flags.h"
#include "cli/verbs.h"
#include "tune/report/report.h"

namespace perfcast::cli {
namespace {

struct TuneOptions {
  tune::Request request;
  std::string output;
  JobOptions runner;
  ResultFiles files;
};

int run(const TuneOptions& options) {
  using base::words::operator+;
  tune::Request request = options.request;
  request.jobs = options.runner.jobs;
  request.settings.launcher = options.runner.launcher;
  const std::vector<std::string> inputs =
      files_named_by(request.settings.imports + request.flags +
                     base::split_words(request.arguments) + base::split_words(request.compiler)) +
      std::vector{request.file, request.properties, request.settings.state,
                  request.build.empty() || request.build.ends_with(".json")
                      ? request.build
                      : request.build + "/compile_commands.json"};
  options.files.check(inputs, {options.output});
  const tune::Result result = tune::tune_loops(request);
  deliver(tune::text_of(result, style_for(stdout)), stdout,
          options.files.forms(
              [&] { return tune::json_of(result); }, [&] { return tune::report_page(result); },
              [&](report::ImageFormat format) { return tune::plot_of(result, format); },
              {{options.output, [&] { return result.output; }}}));
  return 0;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<TuneOptions>();
  tune::Request& request = options->request;
  tune::Settings& settings = request.settings;
  flags.text({"file", "", "a program's file in C or C++, or a .jscop file"}, request.file);
  flags.require("file");
  flags.text({"-o,--output", "FILE", "write the tuned source here"}, options->output);
  flags.require("--output");
  flags.list({"--function", "NAME", "tune this function's loops instead of #pragma scop regions"},
             request.functions);
  flags.text({"-p", "BUILD", "take flags and files from this folder's compile_commands.json"},
             request.build);
  flags.text({"--cc", "COMPILER", "build with this compiler (default: clang-19)"},
             request.compiler);
  flags.text({"--args", "WORDS", "run the program with these arguments"}, request.arguments);
  flags.list({"--baseline", "FLAGS", "time the original with these flags too"}, request.baselines);
  for (const char* name : {"--args", "--baseline"}) flags.allow_any_words(name);
  flags.number({"-j,--threads", "N", "use N OpenMP threads (default: one per processor)"},
               request.threads, 1, 4096);
  flags.number({"--time-limit", "SECONDS",
                "stop searching after this time (default: 120, unless\n--evaluations is given)"},
               settings.seconds, 0, 1e8);
  flags.number({"--evaluations", "N", "time at most N candidates for each loop nest"},
               request.evaluations, 1, 1e9);
  flags.choice(
      {"--search", "METHOD", "search with learned (the default), genetic, random or letsee"},
      tune::method_names,
      [=](size_t index) { options->request.method = static_cast<tune::Method>(index); });
  flags.number({"--seed", "N", "seed the search (default: 1)"}, request.seed, 0, 1e18);
  flags.number({"--repeats", "N", "time each finalist N times (default: 5)"}, request.repeats, 1,
               1000);
  flags.toggle("--no-estimate", "time every candidate, without the cost model",
               settings.use_cost_model, false);
  flags.toggle("--always", "write the best candidate even if the original is faster",
               settings.always);
  flags.list({"--import", "FILE", "also start from this JSCOP, or from a generation's JSON"},
             settings.imports);
  flags.text({"--properties", "FILE", "read settings from a Polyite .properties file"},
             request.properties);
  flags.text({"--state", "DIR", "keep measurements here, to resume (default: perfcast.tune)"},
             settings.state);
  flags.toggle("--again", "discard this input's earlier measurements", settings.again);
  options->runner.declare(flags, "measurements");
  options->files.declare(flags, "the convergence");
  flags.command("[-- FLAGS]", request.flags);
  flags.usual(
      "--output --function -p --cc --args --threads --time-limit --evaluations --json --html");
  return [=] { return run(*options); };
}

}  // namespace

Verb tune_verb() {
  return {
      "tune", "Search for faster loops, and write them as C or C++",
      "  perfcast tune examples/loops/gemm.c -o fast.c -- -O3 -march=native\n"
      "  perfcast tune solver.c --function relax --baseline '-mllvm -polly' -o fast.c -- util.c\n"
      "  perfcast tune kernel.jscop --properties polyite.properties -o kernel.jscop.new",
      declare};
}

}  // namespace perfcast::cli
