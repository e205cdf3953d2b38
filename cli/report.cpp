#include "analysis/report/report.h"

#include "analysis/exports/exports.h"
#include "base/error.h"
#include "cli/report_options.h"
#include "cli/variants.h"
#include "cli/verbs.h"
#include "gpu/report/report.h"
#include "mpi/report/report.h"
#include "trace/recording/folder.h"

namespace perfcast::cli {
namespace {

Action declare(Flags& flags) {
  const auto options = std::make_shared<ReportOptions>();
  add_input(flags, *options, "a recording, or a kernel, lackey or din trace");
  flags.usual(
      "--machine --kernel --set --json --html --fail-on --vary --source --sample --verbose");
  return [options] {
    check_outputs(*options);
    return deliver_mpi_profile(*options, stdout) ? 0 : deliver_report(*options, stdout);
  };
}

}  // namespace

void check_outputs(const ReportOptions& options, const std::vector<std::string>& app) {
  std::vector<std::string> inputs = machine_files(options.machines);
  inputs.insert(inputs.end(), {options.input, options.edits.source, options.variants.list});
  if (options.call) {
    for (const std::string& argument : options.call->arguments) {
      if (const size_t at = argument.find('@'); at != std::string::npos)
        inputs.push_back(argument.substr(at + 1));
    }
  } else if (app.empty()) {
    analysis::hold_recording(options.input);
  } else {
    std::ranges::copy(files_named_by(app), std::back_inserter(inputs));
  }
  check_variants(options);
  std::vector<std::string> others = kernel_tuner_files(options);
  others.insert(others.end(), {options.csv, options.callgrind, options.timeline, options.trace});
  options.files.check(inputs, others);
  check_rules(options.gate);
  base::require<base::UsageError>(
      options.chosen_engine != gpu::Engine::jit || (options.device.empty() && !options.time),
      "--device and --time need an OpenCL device; leave out --engine jit");
}

int deliver_report(ReportOptions options, std::FILE* stream) {
  options.engine = options.chosen_engine.value_or(
      options.replay_only || !options.device.empty() ? gpu::Engine::pocl : gpu::Engine::jit);
  // A gate, like replay, must see everything.
  const bool varies = options.variants.any();
  if (!options.share_given && (varies || !options.replay_only) && options.gate.fail_on.empty())
    options.simulation.effort = options.call || varies ? gpu::predict_effort : gpu::report_effort;
  options.jobs = options.runner.jobs;
  options.launcher = options.runner.launcher;
  if (varies) return deliver_ranking(options, stream);
  options.note_forms();
  const analysis::Result result = analysis::analyse(options);
  deliver(options.replay_only ? replay_text(result.kernels, style_for(stream))
                              : report_text(result, style_for(stream)),
          stream,
          options.files.forms(
              [&] { return report_json(result); }, [&] { return report_html(result); },
              [&](report::ImageFormat format) { return report_plot(result, format); },
              {{options.csv, [&] { return report_csv(result); }},
               {options.callgrind, [&] { return report_callgrind(result, options.callgrind); }},
               {options.timeline, [&] { return report_timeline(result); }}}));
  return options.gate.fail_on.empty() ? 0 : announce(apply_rules(options.gate, result));
}

bool deliver_mpi_profile(const ReportOptions& options, std::FILE* stream) {
  if (options.variants.any() || !trace::has_mpi_profiles(options.input)) return false;
  const mpi::Profile profile = mpi::read_last_profile(options.input);
  // The forms and the gate are then the kernels' and the host code's.
  if (!trace::open_recording(options.input).launch_totals.empty() ||
      !trace::list_host_traces(options.input).empty()) {
    base::print(mpi::profile_text(profile, style_for(stderr)) + "\n", stderr);
    return false;
  }
  base::require<base::UsageError>((options.csv + options.callgrind + options.timeline).empty() &&
                                      options.gate.fail_on.empty() && options.machines.empty() &&
                                      options.overrides.empty(),
                                  "{} holds measured MPI times, which have --json, --html and "
                                  "--plot, but no machine, export or gate",
                                  options.input);
  deliver(
      mpi::profile_text(profile, style_for(stream)), stream,
      options.files.forms(
          [&] { return mpi::profile_json(profile); }, [&] { return mpi::profile_html(profile); },
          [&](report::ImageFormat format) { return mpi::profile_plot(profile, format); }));
  return true;
}

int announce(const analysis::Gate& gate) {
  for (const std::string& line : gate_lines(gate)) say(line);
  return gate.passed() ? 0 : gate_failed;
}

Verb report_verb() {
  return {"report", "Predict the time of a recording or a trace, and say what to change",
          "  perfcast report app.rec -m gtx480,v100,a100\n"
          "  perfcast report app.rec -k gemm --html gemm.html --plot gemm.png\n"
          "  perfcast report app.rec -m v100 --set L1.size=64K --json -\n"
          "  perfcast report app.rec --cache L1=32K,8,64 --cache L2=1M,16,64,fifo --order seq",
          declare};
}

}  // namespace perfcast::cli
