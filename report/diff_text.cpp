#include <fmt/ranges.h>

#include "base/text.h"
#include "report/diff.h"
#include "report/table.h"

namespace perfcast::report {
namespace {

std::string plain(const std::string& text, size_t indent) {
  return paragraph(base::printable(text), indent);
}

std::string figures_text(const Pair& pair) {
  std::vector<std::string> metrics = changed(pair, short_metrics());
  if (metrics.empty()) metrics = changed(pair, count_paths());  // the parts of a sum may cancel
  Table table({"metric", "before", "after", "change"}, 1);
  for (const std::string& metric : metrics) {
    const double before = pair.before->figures.at(metric);
    const double after = pair.after->figures.at(metric);
    table.add({metric, figure_text(metric, before), figure_text(metric, after),
               change_text(before, after)});
  }
  return table.empty() ? "" : table.text(2);
}

// Empty if there is nothing to tell.
std::string pair_text(const Pair& pair, Style style) {
  std::string text;
  const auto warn = [&](const std::string& line) { text += style.warning(paragraph(line, 2)); };
  for (const auto& [side, entry] : {std::pair("before", pair.before), {"after", pair.after}}) {
    if (entry != nullptr && !entry->host && entry->status != "verified")
      warn(fmt::format("{} {}: {}", entry->status, side, entry->reason));
  }
  if (!pair.matched()) {
    warn(pair.after == nullptr ? "vanished" : "new, with nothing to compare it with");
  } else {
    if (!pair.same_work_items()) warn("the global range was " + work_items_text(*pair.before));
    if (!pair.same_sampling()) warn(sampling_text(pair));
    if (pair.before->local_size != pair.after->local_size) {
      text += plain(
          fmt::format("the local size went from {} to {}", fmt::join(pair.before->local_size, "x"),
                      fmt::join(pair.after->local_size, "x")),
          2);
    }
    text += figures_text(pair);
  }
  for (const Advice& advice : pair.appeared)
    warn(fmt::format("advice appeared: {} at {}. {}", advice.rule, advice.place(), advice.message));
  for (const Advice& advice : pair.went_away)
    text += plain(fmt::format("advice went away: {} at {}", advice.rule, advice.place()), 2);
  return text;
}

std::string machine_text(const MachineComparison& machine, Style style) {
  std::string text;
  std::map<std::string, size_t> unchanged;
  for (const Pair& pair : machine.pairs) {
    const Entry& entry = pair.latest();
    const std::string body = pair_text(pair, style);
    if (body.empty()) {
      ++unchanged[entry.kernel];
      continue;
    }
    const std::string range = work_items_text(entry);
    text += "\n" + style.strong(paragraph(entry.name() + (range.empty() ? "" : ", " + range), 0));
    text += body;
  }
  if (unchanged.empty()) return text;
  std::vector<std::string> names;
  names.reserve(unchanged.size());
  for (const auto& [kernel, count] : unchanged)
    names.push_back(count == 1 ? kernel : fmt::format("{} ({} launches)", kernel, count));
  return text + "\n" + plain(fmt::format("No change: {}", fmt::join(names, ", ")), 0);
}

}  // namespace

std::string diff_text(const Comparison& comparison, Style style) {
  std::string text = plain(fmt::format("From {} to {}", comparison.before, comparison.after), 0);
  for (const std::string& problem : comparison.problems)
    text += style.failure(paragraph("warning: " + problem, 0));
  for (const std::string& note : comparison.notes) text += plain("note: " + note, 0);
  for (const MachineComparison& machine : comparison.machines) {
    if (!machine.machine.empty())
      text += "\n" + style.strong(paragraph("On " + machine.machine, 0));
    text += machine_text(machine, style);
  }
  return text;
}

}  // namespace perfcast::report
