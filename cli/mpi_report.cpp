// `report` and `run`, for a recording of a `--for mpi-time` program.

#include "cli/report_options.h"
#include "mpi/mpi.h"
#include "mpi/report/report.h"
#include "trace/mpi_profile.h"
#include "trace/recording/folder.h"

namespace perfcast::cli {

bool deliver_mpi_profile(const ReportOptions& options, std::FILE* stream) {
  if (!trace::has_mpi_profiles(options.input)) return false;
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

}  // namespace perfcast::cli
