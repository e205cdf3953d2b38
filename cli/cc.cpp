
#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

struct Mode {
  const char* name;
  base::ExitStatus (*compile)(const rewriter::CommandLine&, const CompileOptions&);
};
constexpr std::array modes{Mode{"cache", compile_for_cache}, Mode{"roofline", compile_for_roofline},
                           Mode{"mpi-time", compile_for_mpi_time},
                           Mode{"mpi-predict", compile_for_mpi_predict}};

struct CcOptions {
  size_t mode = 0;
  CompileOptions compile;
  std::vector<std::string> iterations;
  std::vector<std::string> argv;
};

// gcc refuses to write over a source, but Clang and some linkers do it.
void check_output(const rewriter::CommandLine& command) {
  using Kind = rewriter::Argument::Kind;
  std::vector<std::string> inputs;
  for (const rewriter::Argument& argument : command.arguments) {
    if (argument.kind == Kind::source || argument.kind == Kind::input)
      inputs.push_back(argument.words[0]);
  }
  for (const std::string& word : command.given) {
    if (word.starts_with('@')) inputs.push_back(word.substr(1));
  }
  std::error_code absent;
  if (!std::filesystem::is_regular_file(command.output(), absent)) return;
  for (const std::string& input : inputs) base::check_apart(input, {command.output()});
}

int cc(const CcOptions& options) try {
  base::require<base::UsageError>(!options.argv.empty(),
                                  "a compiler is required: perfcast cc --for MODE COMPILER ARGS");
  const rewriter::CommandLine command = rewriter::read_command_line(options.argv);
  check_output(command);
  return end_as(command.makes_code ? modes.at(options.mode).compile(command, options.compile)
                                   : base::run_in_foreground({options.argv}));
} catch (const base::SpawnError& error) {
  throw base::AppNotStarted(error);
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<CcOptions>();
  std::vector<std::string> names;
  for (const Mode& mode : modes) names.emplace_back(mode.name);
  flags.choice({"--for", "MODE", fmt::format("what to build for: {}", fmt::join(names, ", "))},
               names, [options](size_t mode) { options->mode = mode; });
  flags.require("--for");
  flags.list(
      {"--function", "NAME", "cache: trace only during its calls; roofline: do not inline it"},
      options->compile.functions);
  flags.list({"--iterations", "FILE:LINE=N", "mpi-predict: that loop converges in iteration N"},
             options->iterations);
  flags.command("COMPILER [ARGS]", options->argv);
  return [options] {
    const std::string_view mode = modes.at(options->mode).name;
    if (!options->iterations.empty() && mode != "mpi-predict")
      say(fmt::format("--iterations has no effect with --for {}", mode));
    if (!options->compile.functions.empty() && mode.starts_with("mpi"))
      say(fmt::format("--function has no effect with --for {}", mode));
    options->compile.hints = hints_of(options->iterations);
    return cc(*options);
  };
}

}  // namespace

mpi::Hints hints_of(const std::vector<std::string>& options) {
  mpi::Hints hints;
  for (const std::string& option : options) {
    const size_t sign = option.rfind('=');
    const uint64_t count = base::parse_count(option.substr(sign + 1)).value_or(0);
    base::require<base::UsageError>(
        count > 0 && sign != std::string::npos && option.find(':') < sign,
        "--iterations {}: write it as FILE:LINE=N, such as solver.f90:120=50", option);
    hints[option.substr(0, sign)] = count;
  }
  return hints;
}

Verb cc_verb() {
  return {"cc", "Compile and link with your compiler, adding instrumentation",
          "  perfcast cc --for cache gcc -O2 solver.c -o solver\n"
          "  make CC='perfcast cc --for cache --function solve gcc'\n"
          "  perfcast cc --for mpi-predict flang-new-19 -O2 examples/mpi/sweep.f90 -o sweep",
          declare};
}

}  // namespace perfcast::cli
