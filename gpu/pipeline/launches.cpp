#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/at_signal.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/thread_team.h"
#include "analysis/analysis.h"
#include "gpu/pipeline/batches.h"
#include "gpu/pipeline/coverage.h"
#include "gpu/pipeline/sources.h"
#include "trace/recording/history.h"
#include "trace/recording/launch_filter.h"

namespace perfcast::cli {
namespace {

// What keeps a page quick, and its accesses under 6 MB.
constexpr uint64_t points_per_launch = 100'000;
constexpr uint64_t points_in_all = 200'000;

trace::Index3 parse_local_size(std::string text) {
  const std::string given = text;
  std::ranges::replace(text, 'x', ',');
  const std::vector<std::string> parts = base::split(text, ',');
  trace::Index3 size{1, 1, 1};
  for (size_t d = 0; d < parts.size(); ++d) {
    const uint64_t number = base::parse_count(parts[d]).value_or(0);
    base::require<base::UsageError>(
        d < 3 && number > 0, "--local-size {}: give one to three sizes, such as 32,8", given);
    size[d] = number;
  }
  return size;
}

// For files that can be huge, so it is removed even if a signal ends perfcast.
struct Scratch {
  base::TemporaryDirectory folder;
  base::AtSignal removal{[this] {
    std::error_code error;
    do {  // a worker may add a file until the folder is gone
      std::filesystem::remove_all(folder.path(), error);
    } while (error == std::errc::directory_not_empty);
  }};
};

class Analysis {
 public:
  Analysis(const AnalysisOptions& options, std::optional<trace::Recording> recording,
           std::vector<machines::Gpu> gpus)
      : options_(options) {
    common_ = {.input = std::filesystem::absolute(options.input),
               .stored = !recording,
               .device = options.device,
               .count_only = options.count_only,
               .tolerance = options.tolerance,
               .machines = std::move(gpus),
               .options = options.simulation};
    if (!options.edits.local_size.empty()) local_size_ = parse_local_size(options.edits.local_size);
    if (!options.edits.source.empty()) edited_ = base::read_source(options.edits.source);
    recording ? take_recording(std::move(*recording)) : open_trace();
    answers_.resize(tasks_.size());
    if (!common_.stored && !tasks_.empty() && !base::cache_directory("pocl"))
      common_.driver_cache = scratch();
    if (!options.files.html.empty()) common_.options.reuse = true;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      const uint64_t share = points_in_all / (tasks_.size() * common_.machines.size());
      if (!options.files.html.empty() || !options.files.plot.empty())
        tasks_[i].points = std::clamp<uint64_t>(share, 1, points_per_launch);
      if (!options.files.plot.empty() && i == 0) tasks_[i].points = points_per_launch;
    }
  }

  std::vector<report::Report> run() {
    base::ThreadTeam(std::min<size_t>(options_.simulation.threads, batches_.size()))
        .for_each(batches_.size(), [&](size_t i, unsigned /*thread*/) { prepare(batches_[i]); });
    devices_ = run_batches(batches_, tasks_, options_, progress_, answers_);
    if (!options_.trace.empty()) join_trace();
    if (!common_.stored) coverage_ = apply_coverage(recording_, options_, answers_);
    std::vector<report::Report> reports;
    for (size_t machine = 0; machine < (options_.count_only ? 1 : common_.machines.size());
         ++machine)
      reports.push_back(report_for(machine));
    return reports;
  }

 private:
  void open_trace() {
    base::require<base::UsageError>(
        !options_.edits.any(),
        "{} is a trace file, whose kernels cannot be changed; use the recording", options_.input);
    trace::TraceFile file = trace::open_trace(options_.input);
    base::require(!file.launches.empty() || file.problems.empty(), "{}",
                  fmt::join(file.problems, "; "));
    problems_ = file.problems;
    std::vector<std::string> kernels;
    for (const trace::StoredLaunch& stored : file.launches)
      kernels.push_back(stored.launch.kernel.name);
    batches_.emplace_back();
    for (const size_t index : choose_launches(kernels, options_.selection)) {
      trace::StoredLaunch& stored = file.launches[index];
      if (stored.launch.groups_interact) {
        notes_.push_back(
            fmt::format("The work-groups of launch {} can affect each other, and were stored one "
                        "after another; its recording may give other counts.",
                        stored.launch.number));
      }
      batches_[0].tasks.push_back(tasks_.size());
      tasks_.push_back({.launch = std::move(stored.launch),
                        .stored_offset = stored.offset,
                        .stored_size = stored.size});
    }
  }

  void take_recording(trace::Recording recording) {
    recording_ = std::move(recording);
    problems_ = recording_.problems;
    if (recording_.launches.empty()) {
      notes_.emplace_back(recording_.launch_totals.empty()
                              ? "The recording holds no launch: the app ran no OpenCL kernel that "
                                "perfcast could see."
                              : "No launch was recorded in full; check record's -k, -s and -c.");
      if (recording_.launch_totals.empty()) {
        notes_.back() += options_.kernels_only
                             ? " Host code and MPI times are for `perfcast report`."
                             : " To trace host code, build the app with `perfcast cc --for cache`.";
      }
    }
    if (std::ranges::any_of(recording_.events, [](const trace::Event& event) {
          return event.number == 0 && event.kind == trace::Event::Kind::write && event.size >= 4096;
        })) {
      notes_.emplace_back(
          "The recording is too old to tell which transfers are needless; record again for that "
          "advice.");
    }
    std::vector<std::string> kernels;
    for (const trace::Launch& launch : recording_.launches) kernels.push_back(launch.kernel);
    std::map<uint32_t, Batch> by_program;
    std::set<std::string> left_out;
    const std::vector<uint64_t> footprints = trace::footprints_of(recording_);
    for (const size_t index : choose_launches(kernels, options_.selection)) {
      const trace::Launch& launch = recording_.launches[index];
      if (edited_ && options_.selection.kernel.empty() && !mentions(*edited_, launch.kernel)) {
        left_out.insert(launch.kernel);
        continue;
      }
      by_program[launch.program].tasks.push_back(tasks_.size());
      tasks_.push_back(task_for(launch, index + 1));
      tasks_.back().launch.layout.footprint = footprints[index];
    }
    base::require(left_out.empty() || !tasks_.empty(),
                  "{} has none of the recorded kernels ({}); it must be plain text, saved as UTF-8",
                  options_.edits.source, fmt::join(left_out, ", "));
    if (!left_out.empty())
      notes_.push_back(fmt::format("Left out, as {} does not have them: {}.", options_.edits.source,
                                   fmt::join(left_out, ", ")));
    if (options_.edits.any())
      notes_.emplace_back(
          "The kernels were changed for this run, and checked against the outputs of the recorded "
          "ones.");
    if (!options_.trace.empty()) prepare_for_trace(recording_, options_, tasks_);
    for (auto& [program, batch] : by_program) batches_.push_back(std::move(batch));
  }

  Task task_for(const trace::Launch& launch, uint32_t number) {
    Task task{.launch = {.number = number,
                         .device = recording_.programs.at(launch.program).device,
                         .seconds = launch.seconds,
                         .kernel = {.name = launch.kernel}},
              .recorded = launch};
    if (local_size_) task.recorded.range.local = *local_size_;
    task.launch.layout.range = task.recorded.range;
    task.launch.verdict.reason = launch.not_replayable;
    for (int d = 0; local_size_ && d < 3; ++d) {
      if (launch.range.global[d] % (*local_size_)[d] != 0)
        task.launch.verdict.reason = "--local-size does not divide its global size";
    }
    if (!options_.trace.empty()) task.trace_output = scratch() / fmt::format("{}.trace", number);
    return task;
  }

  const base::Path& scratch() {
    const std::scoped_lock lock(mutex_);
    if (!scratch_) scratch_.emplace();
    return scratch_->folder.path();
  }

  // Gives the batch's tasks their kernels, or a reason to skip them.
  void compile(const std::vector<size_t>& batch, Assignment& assignment) {
    const uint32_t program = tasks_[batch[0]].recorded.program;
    std::vector<std::string> names;
    for (const size_t i : batch) {
      if (std::ranges::count(names, tasks_[i].recorded.kernel) == 0)
        names.push_back(tasks_[i].recorded.kernel);
    }
    std::vector<kernelpass::SourceUnit> units{{.name = "source-1.cl"}};
    if (!edited_ || !recording_.programs[program].units.empty())
      units = load_units(recording_, program);
    if (edited_) units[unit_with(units, names[0])].text = *edited_;
    define_macros(units, options_.edits.defines);
    const kernelpass::CompiledProgram compiled = kernelpass::compile(
        units, recording_.programs[program].device, names,
        options_.count_only ? kernelpass::Mode::count : kernelpass::Mode::record);
    assignment.source = compiled.source;
    assignment.has_prototypes = compiled.has_prototypes;
    if (mentions(units[0].options, "-cl-denorms-are-zero"))
      assignment.build_options = "-cl-denorms-are-zero";
    for (const size_t i : batch) {
      trace::ReplayedLaunch& launch = tasks_[i].launch;
      launch.kernel =
          *std::ranges::find(compiled.kernels, launch.kernel.name, &trace::Kernel::name);
      if (launch.verdict.reason.empty()) launch.verdict.reason = launch.kernel.unsupported;
      attach_sources(launch, units, options_.edits.source);
    }
    if (!options_.time) return;
    assignment.header_root = scratch() / fmt::format("headers-{}", program);
    std::filesystem::create_directory(assignment.header_root);
    write_headers(units, assignment.header_root);
    for (const kernelpass::SourceUnit& unit : units)
      assignment.originals.push_back({unit.text, driver_options(unit)});
  }

  // Leaves the batch with the tasks that can run.
  void prepare(Batch& batch) {
    if (batch.tasks.empty()) return;
    batch.assignment = common_;
    progress_.show(0, "compiling " + tasks_[batch.tasks[0]].launch.kernel.name);
    try {
      if (!common_.stored) compile(batch.tasks, batch.assignment);
    } catch (const base::Error& error) {
      for (const size_t i : batch.tasks) tasks_[i].launch.verdict.reason = error.what();
    }
    std::erase_if(batch.tasks, [&](size_t i) {
      const trace::ReplayedLaunch& launch = answers_[i].launch = tasks_[i].launch;
      return common_.stored ? launch.layout.regions.empty() : !launch.verdict.reason.empty();
    });
  }

  void join_trace() const {
    base::require(!tasks_.empty(), "{} has no launch whose accesses could be stored",
                  options_.input);
    std::vector<base::Path> parts;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      parts.emplace_back(tasks_[i].trace_output);
      if (answers_[i].simulations.empty()) trace::write_trace(parts.back(), answers_[i].launch);
    }
    trace::join_traces(parts, options_.trace);
  }

  report::Report report_for(size_t machine) const {
    report::Report report{.machine = common_.machines[machine],
                          .options = options_.simulation,
                          .tolerance = options_.tolerance,
                          .counts_only = options_.count_only,
                          .profile = options_.profile,
                          .replay_device = fmt::to_string(fmt::join(devices_, ", ")),
                          .launch_totals = recording_.launch_totals,
                          .event_totals = recording_.event_totals,
                          .events = recording_.events,
                          .unlogged_events = recording_.unlogged_events,
                          .unrepresented = coverage_.unrepresented,
                          .problems = problems_,
                          .notes = notes_};
    std::ranges::copy(coverage_.problems, std::back_inserter(report.problems));
    std::ranges::copy(coverage_.notes, std::back_inserter(report.notes));
    for (const Answer& answer : answers_) {
      report::LaunchReport& launch = report.launches.emplace_back(
          answer.launch, std::nullopt, std::vector<advice::Finding>(), answer.replay_seconds);
      if (!common_.stored) launch.enqueued = recording_.launches.at(answer.launch.number - 1).start;
      if (answer.simulations.empty()) continue;
      launch.simulation = answer.simulations[machine];
      if (!options_.count_only) launch.advice = answer.advice[machine];
    }
    std::vector<advice::SimulatedLaunch> simulated;
    for (report::LaunchReport& launch : report.launches) {
      if (launch.simulation)
        simulated.push_back({launch.launch, *launch.simulation, launch.advice});
    }
    if (!options_.count_only) advice::needless_transfers(recording_, simulated);
    return report;
  }

  const AnalysisOptions& options_;
  Assignment common_;
  std::optional<trace::Index3> local_size_;
  std::optional<std::string> edited_;
  trace::Recording recording_;
  std::vector<std::string> problems_;
  std::vector<std::string> notes_;
  std::vector<Task> tasks_;
  std::vector<Batch> batches_;
  std::vector<Answer> answers_;
  CoverageReport coverage_;

  base::Progress progress_;
  std::mutex mutex_;
  std::optional<Scratch> scratch_;
  std::set<std::string> devices_;
};

}  // namespace

std::vector<size_t> choose_launches(const std::vector<std::string>& kernels,
                                    const Selection& selection) {
  trace::LaunchFilter filter(selection.kernel, selection.skip, selection.count);
  std::vector<size_t> chosen;
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (filter.matches(kernels[i]) && filter.take_next()) chosen.push_back(i);
  }
  const std::set<std::string> names(kernels.begin(), kernels.end());
  base::require(kernels.empty() || !chosen.empty(),
                "-k and -s leave none of the {} recorded launches, whose kernels are {}",
                kernels.size(), fmt::join(names, ", "));
  return chosen;
}

std::vector<report::Report> analyse_kernels(const AnalysisOptions& options,
                                            std::optional<trace::Recording> recording,
                                            std::vector<machines::Gpu> gpus) {
  return Analysis(options, std::move(recording), std::move(gpus)).run();
}

}  // namespace perfcast::cli
