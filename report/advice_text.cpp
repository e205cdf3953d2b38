#include "report/advice_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "report/table.h"

namespace perfcast::report {
namespace {

using fmt::format;

std::string saving_text(const PlacedFinding& placed) {
  const advice::Saving& saving = placed.finding.saving;
  if (saving.amount == 0) return "";
  const std::string bytes = base::format_bytes(saving.bytes);
  return format("Saves about {}{}.",
                saving.unit == "bytes"
                    ? bytes
                    : format("{} {} ({})", count_text(saving.amount), saving.unit, bytes),
                placed.repeats == 1
                    ? ""
                    : format(fmt::runtime(placed.approximate
                                              ? " in this launch, one of {} whose work may differ"
                                              : " in each of {} launches"),
                             count_text(placed.repeats)));
}

}  // namespace

std::vector<PlacedFinding> findings_of(const Report& report) {
  using Key = std::tuple<std::string, std::string, std::string, uint32_t, std::string>;
  std::map<Key, PlacedFinding> distinct;
  for (const LaunchReport& launch : report.launches) {
    const std::string& kernel = launch.launch.kernel.name;
    for (const advice::Finding& finding : launch.advice) {
      const PlacedFinding placed{finding,
                                 format("in {} (launch {})", kernel, launch.launch.number),
                                 finding.covers_app() ? 1 : launch.launch.stands_for,
                                 {},
                                 trace::Workload::unpack(launch.launch.workload).approximate};
      const Key key{kernel, finding.rule + finding.change, finding.file, finding.line,
                    finding.buffer};
      PlacedFinding& kept = distinct.try_emplace(key, placed).first->second;
      if (finding.saving.bytes * placed.repeats > kept.finding.saving.bytes * kept.repeats)
        kept = placed;
    }
  }
  std::vector<PlacedFinding> findings;
  for (auto& [key, placed] : distinct) findings.push_back(std::move(placed));
  return findings;
}

std::vector<PlacedFinding> findings_of(const HostReport& host) {
  std::vector<PlacedFinding> findings;
  for (const auto& [finding, function, processes] : HostBreakdown(host).advice) {
    std::string where = "in " + (function.empty() ? "host code" : function);
    if (host.processes.size() > 1)
      where += format(" ({} of {} processes)", processes, host.processes.size());
    findings.push_back({finding, where});
    if (finding.reorders() && !function.empty() &&
        !base::Path(finding.file).extension().string().starts_with(".h")) {
      findings.back().command = {"perfcast",
                                 "tune",
                                 finding.file,
                                 "--function",
                                 function,
                                 "-o",
                                 "tuned" + base::Path(finding.file).extension().string()};
    }
  }
  return findings;
}

std::string advice_text(std::vector<PlacedFinding> findings, Style style) {
  if (findings.empty()) return "\nNo advice: none of the rules finds anything worth changing.\n";
  std::ranges::sort(findings, {}, [](const PlacedFinding& placed) {
    const advice::Finding& finding = placed.finding;
    return std::tuple(!finding.is_fault(), ~(finding.saving.bytes * placed.repeats), placed.where,
                      finding.line, finding.evidence);
  });
  std::string text = "\n" + style.strong("What to change\n");
  for (size_t i = 0; i < findings.size(); ++i) {
    const advice::Finding& finding = findings[i].finding;
    const std::string place =
        finding.file.empty() ? "" : format("{}:{}: ", finding.file, finding.line);
    const std::string title =
        paragraph(format("{}. {}{}: {}{}{}", i + 1, place, finding.rule, finding.buffer,
                         finding.buffer.empty() ? "" : ", ", findings[i].where),
                  0);
    text +=
        (i > 0 ? "\n" : "") + (finding.is_fault() ? style.failure(title) : style.warning(title));
    for (const std::string& part :
         {finding.evidence, "Change: " + finding.change, saving_text(findings[i])})
      text += paragraph(part, 3, 0);
    if (!findings[i].command.empty())
      text += "   To search for a checked order:\n" + command_text(findings[i].command, 5);
  }
  return text;
}

}  // namespace perfcast::report
