#include "analysis/analysis.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "base/progress.h"
#include "base/thread_team.h"
#include "analysis/choose_machines.h"
#include "trace/kernel/trace_file.h"

namespace perfcast::cli {
namespace {

using HostTraces = std::vector<std::unique_ptr<trace::HostTrace>>;
using HostReports = std::vector<std::shared_ptr<const report::HostReport>>;

struct Input {
  std::optional<trace::Recording> recording;
  HostTraces host;
  bool kernels = true;
};

HostTraces open_host(const std::string& input) {
  if (std::filesystem::is_directory(input)) return trace::open_host_traces(input);
  HostTraces traces;
  traces.push_back(trace::open_text_trace(input));
  return traces;
}

Input open_input(const AnalysisOptions& options) {
  Input input;
  const bool pipe = std::filesystem::is_fifo(options.input);
  if (pipe || std::filesystem::is_regular_file(options.input)) {
    input.kernels = !pipe && trace::is_trace_file(options.input);
    if (!input.kernels) input.host = open_host(options.input);
    return input;
  }
  input.recording = trace::open_recording(options.input);
  if (!options.kernels_only) input.host = open_host(options.input);
  input.kernels = input.host.empty() || !input.recording->launches.empty() ||
                  !input.recording->launch_totals.empty();
  return input;
}

// Every process on every CPU, side by side.
HostReports simulate_hosts(const AnalysisOptions& options, HostTraces traces,
                           const std::vector<machines::Cpu>& cpus, bool plotted) {
  const size_t processes = traces.size();
  // A trace can be read only once.
  base::require<base::UsageError>(
      cpus.size() == 1 || !std::filesystem::is_fifo(options.input),
      "{} is a pipe, which cannot be read for several CPUs; save it in a file", options.input);
  for (size_t cpu = 1; cpu < cpus.size(); ++cpu) {
    std::ranges::move(open_host(options.input), std::back_inserter(traces));
    base::require(traces.size() == (cpu + 1) * processes,
                  "{} changed while it was read; wait until the app has ended", options.input);
  }
  std::vector<report::HostReport> hosts;
  hosts.reserve(cpus.size());
  for (const machines::Cpu& cpu : cpus)
    hosts.push_back({cpu, std::vector<report::ProcessReport>(processes)});

  base::ThreadTeam team(std::min<size_t>(options.simulation.threads, traces.size()));
  const sched::HostOptions settings{
      .seed = options.simulation.seed,
      .reuse = options.simulation.reuse || !options.files.html.empty() || plotted,
      .threads = options.simulation.threads / team.size()};
  base::Progress progress;
  std::mutex mutex;
  std::vector<double> shares(traces.size());
  team.for_each(traces.size(), [&](size_t job, unsigned /*thread*/) {
    const machines::Cpu& cpu = cpus[job / processes];
    report::ProcessReport& result = hosts[job / processes].processes[job % processes];
    const std::unique_ptr<trace::HostTrace> trace = std::move(traces[job]);
    result.simulation = sched::simulate_host(*trace, cpu, settings, [&](double done) {
      const std::scoped_lock lock(mutex);
      shares[job] = done / static_cast<double>(shares.size());
      progress.show(std::reduce(shares.begin(), shares.end()), "simulating host code");
    });
    result.process = trace->process();
    std::ranges::copy(result.simulation.notes, std::back_inserter(result.process.notes));
    result.advice = advice::advise(advice::HostEvidence{result.process, result.simulation, cpu});
  });

  HostReports shared;
  for (report::HostReport& host : hosts)
    shared.push_back(std::make_shared<report::HostReport>(std::move(host)));
  return shared;
}

report::Report without_kernels(const AnalysisOptions& options, const Input& input) {
  base::require<base::UsageError>(!options.edits.any(),
                                  "--source, -D and --local-size change kernels, and {} holds none",
                                  options.input);
  report::Report report{.options = options.simulation, .has_kernels = false};
  if (input.recording) {
    report.problems = input.recording->problems;
    report.event_totals = input.recording->event_totals;
    report.events = input.recording->events;
    report.unlogged_events = input.recording->unlogged_events;
  }
  if (options.runner.jobs || !options.runner.launcher.empty())
    report.notes.emplace_back(
        "--jobs and --launcher are for kernels; host code was simulated here.");
  const Selection& selection = options.selection;
  if (!selection.kernel.empty() || selection.skip > 0 || selection.count ||
      options.simulation.sample < 1 || options.simulation.order != sched::Options().order) {
    report.notes.emplace_back(
        "-k, -s, -c, --sample and --order are for kernels, and changed nothing here. `perfcast cc "
        "--function` narrows what is traced of host code.");
  }
  return report;
}

}  // namespace

std::vector<report::Report> analyse(const AnalysisOptions& options) {
  Input input = open_input(options);
  const Contents contents{.kernels = input.kernels, .host = !input.host.empty()};
  report::Machines chosen = choose_machines(options, contents);
  std::vector<report::Report> reports =
      input.kernels ? analyse_kernels(options, std::move(input.recording), std::move(chosen.gpus))
                    : std::vector{without_kernels(options, input)};
  if (input.host.empty()) return reports;
  const HostReports hosts =
      simulate_hosts(options, std::move(input.host), chosen.cpus,
                     !options.files.plot.empty() && favours_host(options, contents));
  std::vector<report::Report> pairs;
  for (const report::Report& report : reports) {
    for (const auto& host : hosts) pairs.emplace_back(report).host = host;
  }
  return pairs;
}

}  // namespace perfcast::cli
