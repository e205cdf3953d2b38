#include "cli/report_options.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/variants.h"

namespace perfcast::cli {
namespace {

void add_selection(Flags& flags, gpu::Selection& selection) {
  flags.text({"-k,--kernel", "REGEX", "take only the kernels whose name matches"},
             selection.kernel);
  flags.number({"-s,--launch-skip", "N", "skip the first N matching launches"}, selection.skip, 0,
               1e18);
  flags.number({"-c,--launch-count", "N", "take only N matching launches"}, selection.count, 1,
               1e18);
}

}  // namespace

void add_recording(Flags& flags, analysis::RecordRequest& options) {
  flags.text({"-o,--output", "DIR",
              "record into this folder (default: perfcast.rec);\n"
              "the previous recording is kept as DIR.old"},
             options.output);
  add_selection(flags, options.selection);
  flags.toggle("--all", "record every launch in full, not a few of each workload", options.all);
  flags.text({"--as", "MACHINE", "answer the app's device queries as this GPU would"},
             options.as_machine);
  flags.command("-- APP [ARGS]", options.app);
}

void add_analysis(Flags& flags, ReportOptions& options) {
  sched::Options& simulation = options.simulation;
  simulation.threads = gpu::default_threads();
  flags.list({"-m,--machine", "MACHINE",
              "simulate this preset or TOML file; a,b compares several\n"
              "(default: a100 for kernels, host for host code)"},
             options.machines, true);
  add_overrides(flags, options.overrides);
  options.files.declare(flags, "the first launch's accesses, or host code's\nmiss rates");
  flags.text({"--csv", "FILE", "write the counts of each source line as CSV"}, options.csv);
  flags.text({"--callgrind", "FILE", "write the counts for KCachegrind and callgrind_annotate"},
             options.callgrind);
  flags.text({"--timeline", "FILE", "write the app's launches and transfers as a Chrome trace"},
             options.timeline);
  flags.list({"--fail-on", "RULE", "exit with 3 if this rule fires; `all` means any rule"},
             options.gate.fail_on);
  flags.list({"--waive", "KERNEL[:RULE]", "do not let this kernel, or `host`, fail the gate"},
             options.gate.waivers);
  flags.toggle("--no-check", "skip the checks for races and for variants' outputs",
               simulation.checks, false);
  flags.exclude("--no-check", {"--fail-on"});
  flags.choice(
      {"--order", "ORDER",
       fmt::format("set the order of accesses (default: gpu):\n{} or {}",
                   fmt::join(sched::order_names.begin(), sched::order_names.end() - 1, ", "),
                   sched::order_names.back())},
      {sched::order_names.begin(), sched::order_names.end()},
      [&](size_t order) { simulation.order = static_cast<sched::Order>(order); });
  flags.number({"--registers", "N", "assume N registers per work-item instead of the estimate"},
               simulation.registers, 1, 1024);
  flags.toggle("--cold", "start each launch with empty caches", simulation.warm, false);
  flags.toggle("--reuse", "show reuse distances, and the miss rate at each cache size",
               simulation.reuse);
  flags.parsed({"--sample", "SHARE",
                "simulate this share of the work-groups, such as 10%;\n100% turns sampling off"},
               [&](const std::string& text) {
                 options.share_given = true;
                 simulation.sample = base::parse_share(text).value_or(0);
                 base::require<base::UsageError>(simulation.sample > 0 && simulation.sample <= 1,
                                                 "--sample {}: give a share such as 0.1 or 10%",
                                                 text);
               });
  flags.number({"--seed", "N", "seed the model's random choices (default: 1)"}, simulation.seed, 0,
               1e18);
  flags.number({"--tolerance", "X", "allow this relative error in outputs (default: 1e-4)"},
               options.tolerance, 0, 1);
  flags.number({"--timeout", "SECONDS",
                "stop a launch after this time (default: 60, or more if\nit was slow in the app)"},
               options.timeout, 0.01, 1e9);
  flags.choice({"--engine", "ENGINE",
                "run kernels with jit or pocl (default: pocl for replay,\notherwise jit)"},
               {"jit", "pocl"},
               [&](size_t engine) { options.chosen_engine = static_cast<gpu::Engine>(engine); });
  flags.text({"--device", "NAME", "replay on this OpenCL device, by number or part of its name"},
             options.device);
  flags.number({"-j,--threads", "N", "use N threads (default: one per processor, up to 16)"},
               simulation.threads, 1, 256);
  flags.when_given("--threads", options.threads_given);
  options.runner.declare(flags, "replay jobs",
                         fmt::format("what fits here; {} with --launcher", gpu::launched_jobs));
  flags.toggle("--verbose", "show every launch and every finding", options.verbose);
  flags.toggle("--profile", "show where perfcast's own time went", options.profile);
  add_variants(flags, options);
}

void add_input(Flags& flags, ReportOptions& options, const char* what) {
  flags.text({"input", "", fmt::format("{} (default: perfcast.rec)", what)}, options.input);
  add_selection(flags, options.selection);
  add_analysis(flags, options);
  flags.text({"--source", "FILE", "run this source in place of the recorded one"},
             options.edits.source);
  flags.list({"-D", "NAME[=VALUE]", "define a macro, overriding the app's"}, options.edits.defines);
  flags.text({"--local-size", "X[,Y[,Z]]", "run with this work-group size"},
             options.edits.local_size);
  flags.text({"--global-size", "X[,Y[,Z]]", "run with this global size"},
             options.edits.global_size);
}

}  // namespace perfcast::cli
