#include <fmt/ranges.h>

#include "base/text.h"
#include "report/table.h"
#include "tune/report/report.h"

namespace perfcast::tune {

using namespace report;

namespace {

std::string timings_text(const RegionResult& region) {
  Table table({"", "median", "fastest", "noise", "speed-up"}, 1);
  const auto add = [&](const Timing& timing) {
    const std::string name = name_of(timing);
    if (timing.seconds.empty()) return table.add_caption(name + " failed: " + timing.failure);
    const bool chosen = region.best && name_of(*region.best) == name;
    table.add({name + (chosen ? " (chosen)" : ""), base::format_seconds(timing.median()),
               base::format_seconds(std::ranges::min(timing.seconds)),
               fmt::format("{:.0f}%", 100 * timing.noise()),
               fmt::format("{:.2f}x", region.original->median() / timing.median())});
  };
  add(*region.original);
  std::ranges::for_each(region.baselines, add);
  std::ranges::for_each(region.finalists, add);
  return "\n" + table.text(2) +
         paragraph(fmt::format("Runs of each version: {}. Noise is the range of their times, "
                               "divided by the median.",
                               region.original->seconds.size()),
                   2) +
         "\n";
}

std::string trials_text(const RegionResult& region) {
  std::map<Status, std::vector<const Trial*>> by_status;
  for (const Trial& trial : region.trials) by_status[trial.outcome.status].push_back(&trial);
  std::vector<std::string> counts;
  std::string faults;
  for (const auto& [status, trials] : by_status) {
    const std::string& name = name_of(status);
    counts.push_back(fmt::format("{} {}", trials.size(), name));
    if (status == Status::failed || status == Status::wrong)
      faults += paragraph(fmt::format("The first {} one: {}", name, trials[0]->outcome.detail), 2);
  }
  std::string text = fmt::format("Candidates: {}", fmt::join(counts, ", "));
  if (region.recalled > 0)
    text +=
        fmt::format("; {} of them from an earlier search (--again forgets it)", region.recalled);
  return paragraph(fmt::format("{}. The cost model ruled out {} more.", text, region.pruned), 2) +
         faults;
}

std::string region_text(const RegionResult& region, const Settings& settings, Style style) {
  std::string text = "\n" + style.strong(name_of(region)) + "\n" + paragraph(verdict_of(region), 2);
  for (const std::string& loops : loops_of(region)) text += paragraph(loops, 4);
  if (region.original) text += timings_text(region);
  std::vector<std::string> sizes;
  for (const auto& [name, size] : region.sizes) sizes.push_back(fmt::format("{} = {}", name, size));
  if (!sizes.empty()) text += paragraph(fmt::format("Tuned for {}.", fmt::join(sizes, ", ")), 2);
  if (region.calls > 1)
    text += paragraph(fmt::format("Times are sums over {} calls.", count_text(region.calls)), 2);
  if (!region.trials.empty()) text += trials_text(region);
  if (region.validated)
    text += paragraph("Equal to the original's, bit for bit: " + validation_of(region) + ".", 2);
  for (const std::string& note : notes_of(region, settings)) text += paragraph(note, 2);
  return text;
}

std::string reason_of(const RegionResult& region) {
  using enum KeptReason;
  switch (*region.kept) {
    case too_complex: break;
    case concurrent_calls: return "several threads of the program run it at once";
    case never_called: return "the program never runs it; give it arguments with --args";
    case check_fails:
      return "in the program's run its arrays overlap, a pointer is null, or a subscript leaves "
             "its row or its type";
    case out_of_time: return "the time was up before any candidate was tried";
    case none_worked: return "no candidate worked";
    case none_faster: return "no candidate was faster";
    case within_noise: return "no candidate was faster by more than the noise";
    case not_validated: return "no faster candidate could be shown to give the same results";
  }
  return region.error;
}

// {0} is the note's number, {1} its text, and {2} the number of threads.
const char* format_of(Note::Kind kind) {
  using enum Note::Kind;
  switch (kind) {
    case ended_early:
      return "The program was ended after call {0} of the nest, which had then taken two seconds. "
             "Any later calls were not timed.";
    case too_short: return "The nest takes under 2 ms, which is hard to time; try larger sizes.";
    case few_processors: return "The runs had {0} processors for their {2} threads.";
    case not_pinned:
      return "Runs shared this machine and were not pinned, so their times are unreliable.";
    case assumed_size: return "The estimate assumes {1} = {0}; paramValMappings sets it.";
    case unknown_size: return "paramValMappings sets {1}, which is no parameter.";
    case fallback_rows:
      return "{0} random schedule rows were replaced by the original's, because their polyhedra "
             "had too many generators.";
    case not_timed:
      return "Nothing was timed: without a measurementCommand, the cost model chose the schedule.";
    case not_timed_again: return "These times are the search's own; no finalist was timed again.";
    case dropped: return "Schedule {0} was dropped: {1}.";
    case rounds_differently:
      return "The comparison used -ffp-contract=off and no -ffast-math. With your flags the "
             "results differ: the compiler rounds differently in the new loops, or the input "
             "changes between runs.";
    case in_harness:
      return "The search timed candidates outside the program, on the data of call {0}{1}. The "
             "table's times are from the program itself.";
    case no_harness: return "The whole program ran for each candidate, because {1}.";
  }
  return "";
}

}  // namespace

std::string name_of(const Timing& timing) {
  return timing.schedule ? fmt::format("schedule {}", *timing.schedule)
                         : timing.flags.value_or("the original");
}

std::string validation_of(const RegionResult& region) {
  if (region.validated && region.comparisons.empty()) return "the output, by measurementCommand";
  std::vector<std::string> parts;
  for (const auto& [input, values, finite] : region.comparisons) {
    parts.push_back(fmt::format("{} finite values of {} on {}", base::with_commas(finite),
                                base::with_commas(values), name_of(input)));
  }
  return fmt::to_string(fmt::join(parts, ", and "));
}

std::vector<std::string> loops_of(const RegionResult& region) {
  std::vector<std::string> lines = region.loops;
  if (region.privatised) lines.emplace_back("with private copies of its scratch variables");
  return lines;
}

std::vector<std::string> notes_of(const RegionResult& region, const Settings& settings) {
  std::vector<std::string> notes;
  for (const auto& [kind, number, text] : region.notes)
    notes.push_back(fmt::format(fmt::runtime(format_of(kind)), number, text, settings.threads));
  return notes;
}

std::string name_of(const RegionResult& region) {
  return region.first_line == 0
             ? region.function
             : fmt::format("{}, lines {}-{}", region.function, region.first_line, region.last_line);
}

std::string verdict_of(const RegionResult& region) {
  if (region.kept) return "The original is kept: " + reason_of(region) + ".";
  if (!region.best) return "Rescheduled as:";
  return fmt::format("{:.2f} times as fast{}, with these loops:",
                     region.original->median() / region.best->median(),
                     region.parallel ? " if built with -fopenmp"
                     : region.code.find("#pragma omp") != std::string::npos
                         ? " if built with -fopenmp-simd"
                         : "");
}

std::string text_of(const Result& result, Style style) {
  std::string text =
      paragraph(fmt::format("{}: {} search for {}, seed {}, {} thread{}{}", result.file,
                            name_of(result.settings.method), base::format_seconds(result.seconds),
                            result.settings.seed, result.settings.threads,
                            result.settings.threads == 1 ? "" : "s",
                            result.build.empty() ? "" : "; " + result.build),
                0);
  for (const RegionResult& region : result.regions)
    text += region_text(region, result.settings, style);
  return text;
}

}  // namespace perfcast::tune
