#include "analysis/analysis.h"
#include "analysis/choose_machines.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

int run(const RecordOptions& recording, AnalysisOptions analysis) {
  // A mistake in these should not cost a run of the app.
  check_machines(analysis);
  std::vector<std::string> app = recording.app;
  app.push_back(base::require_app(recording.app));
  app.push_back(recording.pose);
  analysis.input = recording.output;
  check_outputs(analysis, app);
  base::check_apart(recording.output + ".old", outputs_of(analysis));
  try {
    if (!analysis.runner.launcher.empty()) base::require_app(analysis.runner.launcher);
  } catch (const base::AppNotStarted& error) {
    base::fail("--launcher: {}", error.what());
  }
  const Recorded recorded = record(recording, takes_stdout(outputs_of(analysis)));
  int gate = analysis.gate.fail_on.empty() ? 1 : gate_failed;  // until it has been applied
  try {
    if (recorded.written) {
      say(fmt::format("the app ended ({}); its recording is {}", recorded.app.describe(),
                      recording.output));
      if (report_mpi(analysis, stderr))
        return recorded.app.ok() && !recorded.whole ? 1 : end_as(recorded.app);
      const std::vector<report::Report> reports = analyse(analysis);
      gate = deliver_reports(reports, analysis, report_text(reports, style_for(stderr)), stderr);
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
  const auto analysis = std::make_shared<AnalysisOptions>();
  const auto recording = std::make_shared<RecordOptions>();
  add_analysis(flags, *analysis);
  add_recording(flags, *recording);
  return [=] { return run(*recording, *analysis); };
}

}  // namespace

Verb run_verb() {
  return {"run", "Record the app given after --, then report on stderr",
          "  perfcast run -m gtx480 --html report.html -- ./app\n"
          "  perfcast run -m v100 --as v100 -k gemm --json result.json -- python3 app.py",
          declare};
}

}  // namespace perfcast::cli
