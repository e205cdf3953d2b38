#include "base/app.h"
#include "cli/report_options.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

int run(analysis::RecordRequest recording, ReportOptions options) {
  // A mistake in these should not cost a run of the app.
  check_machines(options);
  std::vector<std::string> app = recording.app;
  app.push_back(base::require_app(recording.app));
  app.push_back(recording.as_machine);
  options.input = recording.output;
  check_outputs(options, app);
  base::check_apart(recording.output + ".old", options.outputs());
  try {
    if (!options.runner.launcher.empty()) base::require_app(options.runner.launcher);
  } catch (const base::AppNotStarted& error) {
    base::fail("--launcher: {}", error.what());
  }
  for (const std::string& name : options.machines) {
    if (recording.machine.empty() && machines::kind_of(name) == machines::Kind::gpu)
      recording.machine = name;
  }
  recording.stdout_is_taken = takes_stdout(options.outputs());
  options.note_forms();
  recording.ready = [&] { options.follower = analysis::follow(options); };
  const analysis::RecordResult recorded = record(recording);
  int gate = options.gate.fail_on.empty() ? 1 : gate_failed;  // until it has been applied
  try {
    if (recorded.written) {
      say(fmt::format("the app ended ({}); its recording is {}", recorded.app.describe(),
                      recording.output));
      if (deliver_mpi_profile(options, stderr))
        return recorded.app.ok() && !recorded.whole ? 1 : end_as(recorded.app);
      gate = deliver_report(options, stderr);
      if (gate == 0 && !recorded.whole) gate = 1;
    } else if (gate == gate_failed) {
      say("the gate fails, as there is no recording");
    }
  } catch (const base::Error& error) {
    if (recorded.app.ok()) throw;
    say(error.what());
  }
  return recorded.app.ok() ? gate : end_as(recorded.app);
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<ReportOptions>();
  const auto recording = std::make_shared<analysis::RecordRequest>();
  add_analysis(flags, *options);
  add_recording(flags, *recording);
  flags.usual(
      "--machine --kernel --output --as --set --json --html --fail-on --vary --sample --verbose");
  return [=] { return run(*recording, *options); };
}

}  // namespace

Verb run_verb() {
  return {"run", "Run an app, predict its time and say what to change, on stderr",
          "  perfcast run -m gtx480 --html report.html -- ./app\n"
          "  perfcast run -m v100 --as v100 -k gemm --json result.json -- python3 app.py",
          declare};
}

}  // namespace perfcast::cli
