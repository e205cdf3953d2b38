#include "analysis/analysis.h"
#include "analysis/choose_machines.h"
#include "cli/verbs.h"
#include "analysis/exports/exports.h"
#include "gpu/report/access_plot.h"
#include "analysis/report/html.h"
#include "cpuside/cache/report/miss_plot.h"

namespace perfcast::cli {
namespace {

Action declare(Flags& flags) {
  const auto options = std::make_shared<AnalysisOptions>();
  add_input(flags, *options, "a recording, a trace file, or a lackey or din trace");
  return [options] {
    check_outputs(*options);
    if (report_mpi(*options, stdout)) return 0;
    const std::vector<report::Report> reports = analyse(*options);
    return deliver_reports(reports, *options, report_text(reports, style_for(stdout)), stdout);
  };
}

}  // namespace

std::vector<std::string> outputs_of(const AnalysisOptions& options) {
  return {options.csv,        options.callgrind,  options.timeline,  options.trace,
          options.files.json, options.files.html, options.files.plot};
}

void check_outputs(const AnalysisOptions& options, const std::vector<std::string>& app) {
  std::vector<std::string> inputs = machine_files(options.machines);
  inputs.insert(inputs.end(), {options.input, options.edits.source});
  if (app.empty()) {
    hold_recording(options.input);
  } else {
    std::ranges::copy(files_named_by(app), std::back_inserter(inputs));
  }
  options.files.check(inputs, {options.csv, options.callgrind, options.timeline, options.trace});
  check_gate(options.gate);
}

int deliver_reports(const std::vector<report::Report>& reports, const AnalysisOptions& options,
                    const std::string& text, std::FILE* stream) {
  const auto callgrind = [&] {
    const report::Callgrind files = report::report_callgrind(reports, options.callgrind);
    for (const auto& [path, source] : files.sources) {
      std::filesystem::create_directories(path.parent_path());
      base::write_file(path, source);
    }
    return files.profile;
  };
  const auto plot = [&](report::ImageFormat format) {
    return favours_host(options, {reports[0].has_kernels, reports[0].host != nullptr})
               ? miss_plot(host_reports(reports), format)
               : access_plot(reports[0], format);
  };
  deliver(text, stream,
          options.files.forms([&] { return report_json(reports); },
                              [&] { return report_html(reports); }, plot,
                              {{options.csv, [&] { return report_csv(reports); }},
                               {options.callgrind, callgrind},
                               {options.timeline, [&] { return report_timeline(reports[0]); }}}));
  return apply_gate(options.gate, reports);
}

Verb report_verb() {
  return {"report", "Simulate a recording or a trace file, and say what to change",
          "  perfcast report app.rec -m gtx480,v100,a100\n"
          "  perfcast report app.rec -k gemm --html gemm.html --plot gemm.png\n"
          "  perfcast report app.rec --launcher 'srun -n1 -c8' --jobs 32\n"
          "  perfcast report app.rec -m v100 --set L1.size=64K --json -\n"
          "  perfcast report app.rec -m skylake,zen3 --set L2.prefetch=stride\n"
          "  perfcast report app.rec --cache L1=32K,8,64 --cache L2=1M,16,64,fifo --order seq",
          declare};
}

}  // namespace perfcast::cli
