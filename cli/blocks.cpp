#include "cli/blocks.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/verbs.h"
#include "machines/this_cpu.h"

namespace perfcast::cli {
namespace {

// A mistake in these should not cost a run of the app.
void check(const BlocksOptions& options) {
  base::require<base::UsageError>(
      !options.app.empty() + !options.input.empty() + !options.suite.empty() == 1,
      "give one of an app after --, --input FILE and --suite FILE; see `perfcast blocks --help`");
  blocks::check_cpu(options.cpu);
  std::vector<std::string> inputs = files_named_by(options.app);
  inputs.insert(inputs.end(), {options.input, options.suite, options.machine,
                               options.app.empty() ? "" : base::require_app(options.app),
                               options.suite.empty() ? "" : options.state});
  options.files.check(inputs, {options.bhive, options.assembly});
}

// Empty for this machine, which LLVM knows better than the nearest preset does.
std::string llvm_name_of(const std::string& machine) {
  if (base::lower_case(machine) == machines::this_cpu_name) return "";
  std::string name = machines::load_cpu(machine).llvm_name;
  base::require<base::UsageError>(
      !name.empty(), "-m {} does not say which CPU of LLVM's it is; set core.llvm, or use --cpu",
      machine);
  return name;
}

int run_app(const BlocksOptions& options) {
  blocks::SampledRun run;
  base::Command command{options.app};
  if (takes_stdout({options.files.json, options.files.html, options.bhive, options.assembly}))
    command.descriptors[STDOUT_FILENO] = STDERR_FILENO;
  try {
    run = blocks::sample(command, options.sampling);
  } catch (const base::SpawnError& error) {
    throw base::AppNotStarted(error);
  }
  if (!run.app.ok()) {
    run.samples.notes.push_back(
        fmt::format("The app failed ({}); these are its samples until then.", run.app.describe()));
  }
  try {
    deliver_profile(profile_of(run.samples, options.cpu), options, stderr);
  } catch (const base::Error& error) {
    if (run.app.ok()) throw;
    say(error.what());
  }
  return end_as(run.app);
}

int run(const BlocksOptions& options) {
  check(options);
  if (!options.app.empty()) return run_app(options);
  if (!options.suite.empty()) return run_suite(options);
  deliver_profile(profile_of(blocks::read_samples(options.input), options.cpu), options, stdout);
  return 0;
}

Action declare(Flags& flags) {
  using Method = blocks::SamplingOptions::Method;
  const auto options = std::make_shared<BlocksOptions>();
  blocks::SamplingOptions& sampling = options->sampling;
  flags.number({"-F,--frequency", "HZ", "samples a second of each thread's processor time (999)"},
               sampling.frequency, 1, 100'000);
  flags.number({"--period", "N", "a sample after every N events instead"}, sampling.period, 1,
               1e15);
  flags.text({"--event", "NAME", "what to sample (cycles, or else cpu-clock)"}, sampling.event);
  flags.choice(
      {"--method", "METHOD", "perf or timer (perf, unless it is forbidden)"}, {"perf", "timer"},
      [=](size_t index) { options->sampling.method = index == 0 ? Method::perf : Method::timer; });
  flags.toggle("-g,--call-stacks", "give each block its callers", sampling.stacks);
  flags.text({"--input", "FILE", "read a perf.data or a list of samples; run nothing"},
             options->input);
  flags.text({"--suite", "FILE", "build, sample and merge the programs that it describes"},
             options->suite);
  flags.text(
      {"-o,--output,--state", "DIR", "suite: where to build and keep results (perfcast.suite)"},
      options->state);
  options->runner.declare(flags, "suite: combinations");
  flags.toggle("--again", "suite: run also those that have a result", options->again);
  flags.toggle("--stored", "suite: run nothing, and report the results as they are",
               options->stored);
  flags.text({"--combination", "NAME", "suite: run one, and only store its result"},
             options->combination);
  for (const char* name :
       {"--output", "--jobs", "--launcher", "--again", "--stored", "--combination"})
    flags.need(name, "--suite");
  flags.exclude("--stored", {"--again", "--combination"});
  flags.parsed(
      {"-m,--machine", "MACHINE", "predict cycles for this CPU's preset or TOML file (host)"},
      [=](const std::string& name) { options->cpu = llvm_name_of(options->machine = name); });
  flags.text({"--cpu", "NAME", "or for any CPU of LLVM's, by its name there"}, options->cpu);
  flags.exclude("--cpu", {"--machine"});
  flags.number({"--top", "N", "functions and blocks in the text (10)"}, options->top, 0, 1e9);
  options->files.declare(flags, "the cumulative weight");
  flags.text({"--bhive", "FILE", "write BHive's hex,frequency lines"}, options->bhive);
  flags.text({"--asm", "FILE", "write assembly with a region for each block, for llvm-mca"},
             options->assembly);
  flags.exclude("--period", {"--frequency"});
  flags.exclude("--input", {"--frequency", "--period", "--event", "--method", "--call-stacks"});
  flags.command("[-- APP [ARGS]]", options->app);
  return [=] { return run(*options); };
}

}  // namespace

void deliver_profile(const blocks::Profile& profile, const BlocksOptions& options, std::FILE* text,
                     const std::vector<report::SuiteRun>& runs) {
  const report::BlocksReport result{profile, runs};
  const auto exported = [](const char* flag, const report::BlocksExport& form) {
    if (!form.left_out.empty()) say(fmt::format("{} {}", flag, form.left_out));
    return form.text;
  };
  deliver(blocks_text(result, options.top, style_for(text)), text,
          options.files.forms(
              [&] { return blocks_json(result); }, [&] { return blocks_html(result); },
              [&](report::ImageFormat format) { return blocks_plot(result, format); },
              {{options.bhive, [&] { return exported("--bhive", report::blocks_bhive(profile)); }},
               {options.assembly,
                [&] { return exported("--asm", report::blocks_assembly(profile)); }}}));
}

Verb blocks_verb() {
  return {"blocks", "Find the basic blocks in which any binary spends its time",
          "  perfcast blocks -m skylake --asm gzip.s -- gzip -k big.txt\n"
          "  perfcast blocks --input perf.data --html blocks.html\n"
          "  perfcast blocks --suite examples/host/suite.toml --bhive blocks.csv",
          declare};
}

}  // namespace perfcast::cli
