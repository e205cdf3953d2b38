#include <fmt/ranges.h>

#include "base/app.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "cpuside/cache/compile.h"
#include "cpuside/roofline/compile.h"
#include "gpu/compile.h"
#include "mpi/compile.h"
#include "rewriter/compiler.h"

namespace perfcast::cli {
namespace {

enum class Mode : uint8_t { cache, roofline, mpi_time, mpi_predict, gpu };
constexpr std::array mode_names{"cache", "roofline", "mpi-time", "mpi-predict", "gpu"};

struct CcOptions {
  Mode mode = Mode::cache;
  std::vector<std::string> functions;
  std::vector<std::string> iterations;
  std::vector<std::string> argv;
};

base::ExitStatus compile(const CcOptions& options) {
  const Mode mode = options.mode;
  const char* name = mode_names.at(static_cast<size_t>(mode));
  if (!options.iterations.empty() && mode != Mode::mpi_predict)
    say(fmt::format("--iterations has no effect with --for {}", name));
  if (!options.functions.empty() && mode >= Mode::mpi_time)
    say(fmt::format("--function has no effect with --for {}", name));
  const mpi::IterationHints hints = mpi::parse_iterations(options.iterations);
  base::require<base::UsageError>(!options.argv.empty(),
                                  "a compiler is required: perfcast cc --for MODE COMPILER ARGS");
  const rewriter::CommandLine command = rewriter::read_command_line(
      mode == Mode::gpu ? gpu::clang_command(options.argv) : options.argv);
  check_output(command);
  if (mode == Mode::gpu) return gpu::compile(command);
  if (!command.makes_code) return base::run_in_foreground({options.argv});
  if (mode == Mode::cache) return cache::compile(command, options.functions);
  if (mode == Mode::roofline) return roofline::compile(command, options.functions);
  return mode == Mode::mpi_time ? mpi::compile_for_profile(command)
                                : mpi::compile_for_prediction(command, hints);
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<CcOptions>();
  flags.choice({"--for", "MODE", fmt::format("what to build for: {}", fmt::join(mode_names, ", "))},
               {mode_names.begin(), mode_names.end()},
               [options](size_t mode) { options->mode = static_cast<Mode>(mode); });
  flags.require("--for");
  flags.list({"--function", "NAME",
              "trace only calls of this function (cache), or keep it\n"
              "from being inlined (roofline)"},
             options->functions);
  flags.list({"--iterations", "FILE:LINE=N",
              "assume that this loop converges in iteration N (mpi-predict)"},
             options->iterations);
  flags.command("COMPILER [ARGS]", options->argv);
  return [options] {
    try {
      return end_as(compile(*options));
    } catch (const base::SpawnError& error) {
      throw base::AppNotStarted(error);
    }
  };
}

}  // namespace

std::vector<std::string> spelled_out(std::vector<std::string> argv) {
  if (argv.empty()) return {"perfcast"};
  std::string name = base::Path(argv[0]).filename();
  if (name == "perfcast-nvcc" || name == "perfcast-hipcc") name = "perfcast-gpu-clang++-19";
  for (const char* mode : mode_names) {
    const std::string start = fmt::format("perfcast-{}-", mode);
    if (!name.starts_with(start)) continue;
    argv[0] = name.substr(start.size());
    argv.insert(argv.begin(), {"perfcast", "cc", "--for", mode});
  }
  return argv;
}

Verb cc_verb() {
  return {"cc", "Compile and link with your compiler, adding instrumentation",
          "  perfcast cc --for cache gcc -O2 solver.c -o solver\n"
          "  make CC='perfcast cc --for cache --function solve gcc'\n"
          "  perfcast cc --for gpu clang++-19 -arch=sm_80 app.cu -o app\n"
          "  perfcast cc --for mpi-predict flang-new-19 -O2 examples/mpi/sweep.f90 -o sweep",
          declare};
}

}  // namespace perfcast::cli
