#include <fmt/ranges.h>

#include "base/text.h"
#include "report/table.h"
#include "tune/report/report.h"

namespace perfcast::report {
namespace {

using loop::RegionResult;
using loop::Timing;

std::string timings_text(const RegionResult& region) {
  Table table({"", "median", "fastest", "noise", "speed-up"}, 1);
  const auto add = [&](const Timing& timing) {
    if (timing.seconds.empty())
      return table.add_caption(timing.name + " failed: " + timing.failure);
    const bool chosen = region.best && region.best->name == timing.name;
    table.add({timing.name + (chosen ? " (chosen)" : ""), base::format_seconds(timing.median()),
               base::format_seconds(std::ranges::min(timing.seconds)),
               fmt::format("{:.0f}%", 100 * timing.noise()),
               fmt::format("{:.2f}x", region.original->median() / timing.median())});
  };
  add(*region.original);
  std::ranges::for_each(region.baselines, add);
  std::ranges::for_each(region.finalists, add);
  return "\n" + table.text(2) +
         paragraph(fmt::format("Runs of each: {}. Noise is their range over their median.",
                               region.original->seconds.size()),
                   2) +
         "\n";
}

std::string trials_text(const RegionResult& region) {
  std::map<loop::Outcome::Status, std::vector<const loop::Trial*>> by_status;
  for (const loop::Trial& trial : region.trials) by_status[trial.outcome.status].push_back(&trial);
  std::vector<std::string> counts;
  std::string faults;
  for (const auto& [status, trials] : by_status) {
    const std::string& name = loop::status_names.at(static_cast<size_t>(status));
    counts.push_back(fmt::format("{} {}", trials.size(), name));
    if (status == loop::Outcome::Status::failed || status == loop::Outcome::Status::wrong)
      faults += paragraph(fmt::format("The first {} one: {}", name, trials[0]->outcome.detail), 2);
  }
  std::string text = fmt::format("Candidates: {}", fmt::join(counts, ", "));
  if (region.recalled > 0)
    text +=
        fmt::format("; {} of them from an earlier search (--again forgets it)", region.recalled);
  return paragraph(fmt::format("{}. The estimate passed over {} more.", text, region.hopeless), 2) +
         faults;
}

std::string region_text(const RegionResult& region, Style style) {
  std::string text =
      "\n" + style.strong(region_name(region)) + "\n" + paragraph(verdict_of(region), 2);
  for (const std::string& loops : region.loops) text += paragraph(loops, 4);
  if (region.original) text += timings_text(region);
  std::vector<std::string> sizes;
  for (const auto& [name, size] : region.sizes) sizes.push_back(fmt::format("{} = {}", name, size));
  if (!sizes.empty()) text += paragraph(fmt::format("Tuned for {}.", fmt::join(sizes, ", ")), 2);
  if (region.calls > 1)
    text += paragraph(fmt::format("Times are sums over {} calls.", count_text(region.calls)), 2);
  if (!region.trials.empty()) text += trials_text(region);
  if (region.validated)
    text += paragraph("Equal to the original's, bit for bit: " + region.validation + ".", 2);
  for (const std::string& note : region.notes) text += paragraph(note, 2);
  return text;
}

}  // namespace

std::string region_name(const RegionResult& region) {
  return region.first_line == 0
             ? region.function
             : fmt::format("{}, lines {}-{}", region.function, region.first_line, region.last_line);
}

std::string verdict_of(const RegionResult& region) {
  if (!region.kept.empty()) return "The original is kept: " + region.kept + ".";
  if (!region.best) return "Rescheduled as:";
  return fmt::format("{:.2f} times as fast{}, with these loops:",
                     region.original->median() / region.best->median(),
                     region.parallel ? " if built with -fopenmp"
                     : region.code.find("#pragma omp") != std::string::npos
                         ? " if built with -fopenmp-simd"
                         : "");
}

std::string tune_text(const loop::Result& result, Style style) {
  std::string text = paragraph(
      fmt::format("{}: {} search for {}, seed {}, {} thread{}{}", result.file,
                  loop::method_names.at(static_cast<size_t>(result.method)),
                  base::format_seconds(result.seconds), result.seed, result.threads,
                  result.threads == 1 ? "" : "s", result.build.empty() ? "" : "; " + result.build),
      0);
  for (const RegionResult& region : result.regions) text += region_text(region, style);
  return text;
}

}  // namespace perfcast::report
