#include <unistd.h>

#include <algorithm>

#include "base/app.h"
#include "cli/shared_flags.h"
#include "cli/verbs.h"
#include "cpuside/blocks/report/report.h"

namespace perfcast::cli {
namespace {

struct BlocksOptions {
  blocks::Request request;
  JobOptions runner;
  std::string machine;
  uint32_t top = 10;
  ResultFiles files;
  std::string bhive;
  std::string assembly;
};

// Checks the options too, so that a mistake does not cost a run of the app.
blocks::Request request_of(const BlocksOptions& options) {
  blocks::Request request = options.request;
  const std::vector<std::string>& app = request.app.argv;
  blocks::check(request);
  std::vector<std::string> inputs = files_named_by(app);
  inputs.insert(inputs.end(), {request.input, request.suite.file, options.machine,
                               app.empty() ? "" : base::require_app(app),
                               request.suite.file.empty() ? "" : request.suite.output});
  options.files.check(inputs, {options.bhive, options.assembly});
  if (takes_stdout({options.files.json, options.files.html, options.bhive, options.assembly}))
    request.app.descriptors[STDOUT_FILENO] = STDERR_FILENO;
  request.suite.jobs = options.runner.jobs.value_or(1);
  request.suite.launcher = options.runner.launcher;
  return request;
}

int run(const BlocksOptions& options) {
  const blocks::Result result = blocks::run(request_of(options));
  if (!options.request.suite.combination.empty()) return 0;
  std::FILE* const stream = options.request.app.argv.empty() ? stdout : stderr;
  const auto exported = [](const char* flag, const blocks::Export& form) {
    if (!form.left_out.empty()) say(fmt::format("{} {}", flag, form.left_out));
    return form.text;
  };
  try {
    deliver(
        text_of(result, options.top, style_for(stream)), stream,
        options.files.forms(
            [&] { return json_of(result); }, [&] { return page_of(result); },
            [&](auto format) { return plot_of(result, format); },
            {{options.bhive, [&] { return exported("--bhive", bhive_of(result.profile)); }},
             {options.assembly, [&] { return exported("--asm", assembly_of(result.profile)); }}}));
  } catch (const base::Error& error) {
    if (result.app.ok()) throw;  // otherwise the app's exit status wins
    say(error.what());
  }
  const auto failed = [](const auto& run) { return run.status != blocks::RunStatus::ok; };
  return std::ranges::any_of(result.runs, failed) ? 1 : end_as(result.app);
}

Action declare(Flags& flags) {
  using Method = blocks::SamplingOptions::Method;
  const auto options = std::make_shared<BlocksOptions>();
  blocks::Request& request = options->request;
  blocks::SamplingOptions& sampling = request.sampling;
  flags.number({"-F,--frequency", "HZ", "take HZ samples per second of CPU time (default: 999)"},
               sampling.frequency, 1, 100'000);
  flags.number({"--period", "N", "take a sample every N events instead"}, sampling.period, 1, 1e15);
  flags.text({"--event", "NAME", "sample this event (default: cycles, or else cpu-clock)"},
             sampling.event);
  flags.choice({"--method", "METHOD", "sample with perf or timer (default: perf, where allowed)"},
               {"perf", "timer"}, [&sampling](size_t index) {
                 sampling.method = index == 0 ? Method::perf : Method::timer;
               });
  flags.toggle("-g,--call-stacks", "record each block's callers", sampling.stacks);
  flags.text({"--input", "FILE", "read a perf.data or a list of samples instead of an app"},
             request.input);
  flags.text({"--suite", "FILE", "build and sample the programs of this suite file"},
             request.suite.file);
  flags.text({"-o,--output,--state", "DIR",
              "keep a suite's builds and results here\n(default: perfcast.suite)"},
             request.suite.output);
  options->runner.declare(flags, "combinations of a suite");
  flags.toggle("--again", "run a suite again, ignoring its stored results", request.suite.again);
  flags.toggle("--stored", "report a suite's stored results without running it",
               request.suite.stored);
  flags.text({"--combination", "NAME", "run one of a suite's combinations, and store its result"},
             request.suite.combination);
  for (const char* name :
       {"--output", "--jobs", "--launcher", "--again", "--stored", "--combination"})
    flags.need(name, "--suite");
  flags.exclude("--stored", {"--again", "--combination"});
  flags.parsed(
      {"-m,--machine", "MACHINE", "predict cycles for this preset or TOML file (default: host)"},
      [=, &request](const std::string& name) {
        request.cpu = blocks::llvm_cpu_of(options->machine = name);
      });
  flags.text({"--cpu", "NAME", "predict cycles for the CPU with this name in LLVM"}, request.cpu);
  flags.exclude("--cpu", {"--machine"});
  flags.number({"--top", "N", "list the N heaviest functions and blocks (default: 10)"},
               options->top, 0, 1e9);
  options->files.declare(flags, "the cumulative weight");
  flags.text({"--bhive", "FILE", "write BHive's hex,frequency lines"}, options->bhive);
  flags.text({"--asm", "FILE", "write assembly with a region for each block, for llvm-mca"},
             options->assembly);
  flags.exclude("--period", {"--frequency"});
  flags.exclude("--input", {"--frequency", "--period", "--event", "--method", "--call-stacks"});
  flags.command("[-- APP [ARGS]]", request.app.argv);
  flags.usual("--frequency --call-stacks --input --suite --machine --top --json --html --asm");
  return [=] { return run(*options); };
}

}  // namespace

Verb blocks_verb() {
  return {"blocks", "Find the basic blocks in which any binary spends its time",
          "  perfcast blocks -m skylake --asm gzip.s -- gzip -k big.txt\n"
          "  perfcast blocks --input perf.data --html blocks.html\n"
          "  perfcast blocks --suite examples/host/suite.toml --bhive blocks.csv",
          declare};
}

}  // namespace perfcast::cli
