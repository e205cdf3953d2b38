#include "gpu/pipeline/coverage.h"

#include <algorithm>

#include "base/text.h"
#include "trace/recording/launch_filter.h"

namespace perfcast::cli {
namespace {

using Reason = trace::Unrepresented::Reason;

constexpr double unknown_work = -1;

double work_of(const Answer& answer) {
  if (answer.simulations.empty()) return unknown_work;
  uint64_t operations = answer.launch.arithmetic.single_ops + answer.launch.arithmetic.double_ops;
  // Sectors and wavefronts weigh as much as their words, so that a new pattern of access shows too.
  for (const sched::Traffic& ref : answer.simulations[0].refs)
    operations += ref.accesses + 8 * ref.transactions;
  return static_cast<double>(operations);
}

std::string sentence_for(const trace::Unrepresented& left) {
  const std::string launches =
      fmt::format("{} launch{} of {}", base::with_commas(left.launches),
                  left.launches == 1 ? "" : "es", base::printable(left.kernel));
  if (left.kernel.starts_with('('))
    return fmt::format("This result leaves out {}, since perfcast cannot record such commands.",
                       launches);
  return fmt::format(
      "This result leaves out {} that {}; record with --all, or choose launches with -k, -s and "
      "-c.",
      launches,
      left.reason == Reason::slower ? "took far longer than those recorded with the same arguments"
      : left.reason == Reason::faster
          ? "took far less time than those recorded with the same arguments"
          : "no recorded launch can stand for");
}

CoverageReport report_on(const trace::Coverage& coverage, const AnalysisOptions& options) {
  const trace::LaunchFilter filter(options.selection.kernel, 0, std::nullopt);
  CoverageReport report;
  for (const trace::Unrepresented& left : coverage.unrepresented) {
    if (!filter.matches(left.kernel)) continue;
    report.unrepresented.push_back(left);
    if (left.reason != Reason::not_chosen)
      (left.leaves_result_partial ? report.problems : report.notes).push_back(sentence_for(left));
  }
  return report;
}

void fill_in(trace::ReplayedLaunch& launch, const trace::Coverage& coverage) {
  const trace::Coverage::Entry& entry = coverage.launches.at(launch.number - 1);
  launch.workload = entry.workload;
  launch.stands_for = entry.launches;
}

}  // namespace

CoverageReport apply_coverage(const trace::Recording& recording, const AnalysisOptions& options,
                              std::vector<Answer>& answers) {
  std::vector<double> work(recording.launches.size(), unknown_work);
  for (const Answer& answer : answers) work.at(answer.launch.number - 1) = work_of(answer);
  const trace::Coverage coverage = trace::coverage_of(recording, work);
  for (Answer& answer : answers) fill_in(answer.launch, coverage);
  std::erase_if(answers, [&](const Answer& answer) {
    return coverage.launches[answer.launch.number - 1].redundant &&
           answer.launch.verdict.status == trace::Status::verified &&
           std::ranges::all_of(answer.simulations,
                               [](auto& it) { return it.faults.empty() && it.races.empty(); });
  });
  return report_on(coverage, options);
}

void prepare_for_trace(const trace::Recording& recording, const AnalysisOptions& options,
                       std::vector<Task>& tasks) {
  const trace::Coverage coverage =
      trace::coverage_of(recording, std::vector(recording.launches.size(), unknown_work));
  for (Task& task : tasks) {
    fill_in(task.launch, coverage);
    task.launch.launches_in_file = tasks.size();
  }
  if (tasks.empty()) return;
  std::vector<std::string>& problems = tasks[0].launch.problems = recording.problems;
  std::ranges::copy(report_on(coverage, options).problems, std::back_inserter(problems));
}

}  // namespace perfcast::cli
