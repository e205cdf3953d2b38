// One file for each verb, and what they use of each other. They throw base::Error.
#pragma once

#include <span>

#include "base/app.h"
#include "cli/options.h"
#include "cli/output.h"
#include "analysis/report/report.h"

namespace perfcast::cli {

Verb run_verb();
Verb record_verb();
Verb replay_verb();
Verb report_verb();
Verb diff_verb();
Verb rewrite_verb();
Verb cc_verb();
Verb roofline_verb();
Verb blocks_verb();
Verb tune_verb();
Verb mpi_predict_verb();
Verb mpi_fit_verb();
Verb machines_verb();

struct Recorded {
  base::ExitStatus app;
  bool written = false;
  bool whole = false;
};
// With `spare_stdout`, the app's output goes to stderr.
Recorded record(const RecordOptions& options, bool spare_stdout = false);
// Until this process ends, no other perfcast records into that folder or moves it.
void hold_recording(const std::string& folder);

// Fails now, and not after a long wait, if a result could not be delivered.
void check_outputs(const AnalysisOptions& options, const std::vector<std::string>& app = {});
std::vector<std::string> outputs_of(const AnalysisOptions& options);
// Writes the text and every form that the options ask for, and gives the gate's exit status.
int deliver_reports(const std::vector<report::Report>& reports, const AnalysisOptions& options,
                    const std::string& text, std::FILE* stream);

// Delivers a recording's MPI profile, if it has one. True if there is nothing else to report.
bool report_mpi(const AnalysisOptions& options, std::FILE* stream);
// The values of -n, ascending.
std::vector<uint32_t> rank_counts(const std::vector<std::string>& words);

}  // namespace perfcast::cli
