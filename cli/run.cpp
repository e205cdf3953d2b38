#include "cli/analyse.h"
#include "cli/verbs.h"

namespace perfcast::cli {

base::ExitStatus run(const RecordOptions& recording, AnalysisOptions analysis) {
  // A mistake in these should not cost a run of the app.
  load_machines(analysis);
  check_writable(analysis.json);
  const Recorded recorded = record(recording);
  if (!recorded.written) return recorded.app;
  analysis.input = recording.output;
  try {
    say(fmt::format("the app ended ({}); its recording is {}", recorded.app.describe(),
                    recording.output));
    report(analysis, stderr);
  } catch (const base::Error& error) {
    if (recorded.app.ok()) throw;
    say(error.what());
  }
  return recorded.app;
}

}  // namespace perfcast::cli
