#include "report/advice_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "report/table.h"

namespace perfcast::report {
namespace {

using fmt::format;

std::string saving_text(const PlacedFinding& placed) {
  const Saving& saving = placed.finding.saving;
  const std::string bytes = base::format_bytes(saving.bytes);
  if (saving.seconds > 0) {
    return format("Saves about {}{}{}.", saving.unit == "bytes" ? bytes + " of transfers and " : "",
                  base::format_seconds(saving.seconds), placed.saving_scope);
  }
  if (saving.amount == 0) return "";
  return format("Saves about {}{}.",
                saving.unit == "bytes"
                    ? bytes
                    : format("{} {} ({})", count_text(saving.amount), saving.unit, bytes),
                placed.saving_scope);
}

}  // namespace

std::string advice_text(std::vector<PlacedFinding> findings, Style style, size_t most) {
  if (findings.empty()) return "\nNo advice: none of the rules finds anything worth changing.\n";
  std::ranges::sort(findings, {}, [](const PlacedFinding& placed) {
    const Finding& finding = placed.finding;
    return std::tuple(!finding.rule->is_fault, -finding.saving.seconds,
                      ~(finding.saving.bytes * placed.repeats), placed.where, finding.line,
                      finding.evidence);
  });
  std::string text = "\n" + style.strong("What to change\n");
  for (size_t i = 0; i < std::min(most, findings.size()); ++i) {
    const Finding& finding = findings[i].finding;
    const std::string place =
        finding.file.empty() ? "" : format("{}:{}: ", finding.file, finding.line);
    const std::string title =
        paragraph(format("{}. {}{}: {}{}{}", i + 1, place, finding.rule->name, finding.buffer,
                         finding.buffer.empty() ? "" : ", ", findings[i].where),
                  0);
    text += (i > 0 ? "\n" : "") +
            (finding.rule->is_fault ? style.failure(title) : style.warning(title));
    for (const std::string& part :
         {finding.evidence, "Change: " + finding.change, saving_text(findings[i])})
      text += paragraph(part, 3, 0);
    if (!findings[i].command.empty())
      text += "   To search for a faster loop order that keeps the results:\n" +
              command_text(findings[i].command, 5);
  }
  if (findings.size() <= most) return text;
  const auto faults = std::ranges::count_if(
      std::span(findings).subspan(most),
      [](const PlacedFinding& placed) { return placed.finding.rule->is_fault; });
  return text + format("\nThere {} {} more, with {} among them.\n",
                       findings.size() - most == 1 ? "is" : "are", findings.size() - most,
                       counted(faults, "fault"));
}

}  // namespace perfcast::report
