#include <utility>

#include "base/error.h"
#include "cli/report_options.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

struct ReplayOptions : ReportOptions {
  std::optional<std::string> dump_source;
};

int replay(ReportOptions options) {
  base::require<base::UsageError>(
      !std::filesystem::is_regular_file(options.input),
      "{} is a file, and replay needs a recording; `perfcast report` reads trace files",
      options.input);
  base::require<base::UsageError>(options.trace != "-",
                                  "--trace needs a file; it cannot be written to stdout");
  check_outputs(options);
  options.replay_only = true;
  return deliver_report(options, stdout);
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<ReplayOptions>();
  add_input(flags, *options, "a recording");
  flags.toggle("--count", "only count accesses, which is quicker", options->count_only);
  flags.text({"--trace", "FILE", "store the accesses, for `report FILE`"}, options->trace);
  flags.toggle("--time", "also time each uninstrumented kernel on the replay device",
               options->time);
  flags.optional_text(
      {"--dump-source", "PATH",
       "write the kernels' source to stdout, FILE.cl or DIR/KERNEL.cl,\nand replay nothing"},
      options->dump_source);
  flags.exclude("--dump-source", {"--fail-on"});
  flags.exclude("--trace", {"--sample", "--launcher"});
  flags.exclude("--time", {"--jobs", "--launcher"});
  flags.exclude("--count", {"--trace", "--sample", "--html", "--plot", "--csv", "--callgrind"});
  flags.usual("--kernel --source -D --dump-source --count --time --trace --json --html");
  return [options, &flags] {
    if (!flags.given("--dump-source")) return replay(*options);
    // In `replay --dump-source app.rec`, the recording is the input.
    std::string target = options->dump_source.value_or("");
    if (!flags.given("input") && trace::is_recording(target))
      options->input = std::exchange(target, "-");
    gpu::dump_sources(*options, target.empty() ? "-" : target);
    return 0;
  };
}

}  // namespace

Verb replay_verb() {
  return {"replay", "Run a recording's launches again, and check their outputs",
          "  perfcast replay app.rec --count\n"
          "  perfcast replay app.rec -k gemm --dump-source > gemm.cl\n"
          "  perfcast replay app.rec -k gemm --source gemm.cl --time",
          declare};
}

}  // namespace perfcast::cli
