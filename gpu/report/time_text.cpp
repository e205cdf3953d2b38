// Predicted times in words.

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "gpu/report/app_time.h"
#include "gpu/report/breakdown.h"
#include "gpu/report/intervals.h"
#include "gpu/report/report.h"
#include "report/table.h"

namespace perfcast::gpu {
namespace {

using namespace report;
using base::format_seconds;
using fmt::format;

std::string share_text(double part, double whole) { return format("{:.0f}%", 100 * part / whole); }

// "DRAM 70%, latency 20%", of those that have at least this share.
std::string shares_text(const ByLimiter& seconds, double whole, double least) {
  std::multimap<double, Limiter, std::greater<>> ranked;
  for (size_t i = 0; i < limiter_count; ++i) {
    if (seconds[i] >= least * whole) ranked.emplace(seconds[i], static_cast<Limiter>(i));
  }
  std::vector<std::string> parts;
  for (const auto& [part, limiter] : ranked)
    parts.push_back(format("{} {}", name_of(limiter), share_text(part, whole)));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string parts_text(const AppTime& app, size_t most_rows) {
  Table table({"kernel or transfer", "limited by", "times", "each", "in all", "share"}, 2);
  double rest = app.seconds();
  for (const AppPart& part : std::span(app.parts).first(std::min(most_rows, app.parts.size()))) {
    table.add(
        {part.is_kernel ? kernel_label(part.name, part.program)
                        : format("(buffer {}, {})", part.name, base::format_bytes(part.bytes)),
         part.limited_by, base::with_commas(part.count), format_seconds(part.seconds / part.count),
         format_seconds(part.seconds), share_text(part.seconds, app.seconds())});
    rest -= part.seconds;
  }
  if (app.parts.size() > most_rows)
    table.add({format("({} more)", app.parts.size() - most_rows), "", "", "", format_seconds(rest),
               share_text(rest, app.seconds())});
  return table.text(0);
}

}  // namespace

std::string error_sentence(const machines::Gpu& machine) {
  if (machine.speeds.error_percent == 0)
    return "Predictions were not compared with whole kernels on this GPU, so expect an error of "
           "30% "
           "or more.";
  return format("Expect a kernel's time to be off by about {:.0f}%.", machine.speeds.error_percent);
}

std::string answer_sentence(const MachineResult& gpu, const Result& result) {
  const AppTime app = app_time(gpu, result);
  if (app.kernel_seconds == 0) return "";
  if (result.request.call) {
    return format("{} would take {} on {}, limited by {}.", app.parts[0].name,
                  format_seconds(app.seconds()), gpu.machine.name, app.parts[0].limited_by);
  }
  std::string text =
      format("The app would keep {} busy for {}", gpu.machine.name, format_seconds(app.seconds()));
  if (app.transfer_seconds > 0)
    text += format(": {} in kernels and {} in transfers", format_seconds(app.kernel_seconds),
                   format_seconds(app.transfer_seconds));
  if (app.launches_left_out > 0) {
    text +=
        format(". That leaves out {} launch{} with no prediction",
               base::with_commas(app.launches_left_out), app.launches_left_out == 1 ? "" : "es");
  }
  return text + ".";
}

std::string answer_text(const Result& result, size_t most_rows, Style style) {
  std::string text;
  for (const MachineResult& gpu : result.gpus) {
    const std::string answer = answer_sentence(gpu, result);
    if (answer.empty()) continue;
    text += style.strong(paragraph(answer, 0)) + paragraph(error_sentence(gpu.machine), 2) + "\n";
    if (!result.request.call) text += parts_text(app_time(gpu, result), most_rows) + "\n";
  }
  return text;
}

std::string time_text(const LaunchResult& launch, const machines::Gpu& machine) {
  const Timing& timing = *launch.timing;
  std::string seconds = format_seconds(timing.seconds);
  if (launch.is_estimated()) {
    const auto [low, high] = Intervals(launch).time(machine);
    if (high > 1.02 * low)
      seconds += format(" ({} to {}, given the sample)", format_seconds(low), format_seconds(high));
  }
  const std::string busy = shares_text(timing.busy, timing.seconds, 0.1);
  return paragraph(
      format("Predicted time: {}, limited by {}. The time goes to {}.{}", seconds,
             name_of(timing.limited_by), shares_text(timing.breakdown, timing.seconds, 0.02),
             busy.empty() ? "" : format(" Utilisation by unit: {}.", busy)),
      2);
}

std::string line_times_text(const LaunchResult& launch, size_t most_rows) {
  const Timing& timing = *launch.timing;
  std::multimap<double, SourceLine, std::greater<>> ranked;
  for (const auto& [line, seconds] : timing.lines) {
    if (seconds >= 0.005 * timing.seconds) ranked.emplace(seconds, line);
  }
  Table table({"time by source line", "", "time", "share"}, 2);
  for (const auto& [seconds, line] : ranked) {
    if (most_rows-- == 0) break;
    table.add({format("{}:{}", file_name(line.file), line.line),
               std::string(base::trimmed(source_text(launch.launch, line))),
               format_seconds(seconds), share_text(seconds, timing.seconds)});
  }
  return table.empty() ? "" : "\n" + table.text(2);
}

}  // namespace perfcast::gpu
