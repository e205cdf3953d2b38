#include "analysis/diff/diff.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/report/report.h"
#include "base/error.h"
#include "base/text.h"

namespace perfcast::analysis {
namespace {

Document load(const std::string& file) {
  base::require(!std::filesystem::is_directory(file),
                "{0} is a folder, and diff compares results; write one with `perfcast report {0} "
                "--json FILE`",
                file);
  return read_document(file, base::read_input(file, 1024, "a result"));
}

// The paths of these documents, which may have levels and figures beyond the standard ones.
class Metrics {
 public:
  void add(const Document& document) {
    for (const MachineEntries& result : document.results) {
      for (const Entry& entry : result.entries) {
        for (const auto& [name, value] : entry.figures) paths_.insert(name);
      }
    }
    for (const std::string& name : short_metrics()) paths_.erase(name);
  }

  std::string parse(const char* option, const std::string& text) const {
    if (paths_.contains(text) || is_standard_metric(text)) return text;
    std::string name = base::lower_case(text);
    base::require<base::UsageError>(
        is_standard_metric(name),
        "{}: there is no metric '{}'{}; the metrics are {}, and these paths: {}", option, text,
        std::ranges::count(rule_names(), name) > 0
            ? " (for that rule, use `perfcast report --fail-on`)"
            : "",
        fmt::join(short_metrics(), ", "), fmt::join(paths_, ", "));
    return name;
  }

 private:
  std::set<std::string> paths_{count_paths().begin(), count_paths().end()};
};

Limit parse_limit(const std::string& text, const Metrics& metrics) {
  const std::vector<std::string> parts = base::split(text, '=');
  const std::string metric = metrics.parse("--fail-on", parts.at(0));
  const std::optional<double> share = base::parse_share(parts.size() == 2 ? parts[1] : "");
  // A bare 5 could mean 5%, 500% or five sectors.
  if (!share || (!text.ends_with('%') && std::abs(*share) >= 1)) {
    base::fail<base::UsageError>("--fail-on {}: give the limit in percent, such as {}=5%", text,
                                 metric);
  }
  return {metric, std::abs(*share), std::signbit(*share)};
}

std::string parse_rule(const char* option, const std::string& text) {
  std::string rule = base::lower_case(text);
  base::require<base::UsageError>(std::ranges::count(rule_names(), rule) > 0,
                                  "{}: there is no rule '{}'; the rules are {}{}", option, text,
                                  fmt::join(rule_names(), ", "),
                                  text.find('=') == std::string::npos
                                      ? ""
                                      : ". For a limit on a metric, see `perfcast diff --help`");
  return rule;
}

std::vector<std::string> rules_of(const GateOptions& options) {
  std::vector<std::string> rules;
  for (const std::string& list : options.fail_on) {
    for (const std::string& name : base::split(list, ',')) {
      if (name == "all") {
        std::ranges::move(rule_names(), std::back_inserter(rules));
      } else {
        rules.push_back(parse_rule("--fail-on", name));
      }
    }
  }
  std::ranges::sort(rules);
  rules.erase(std::ranges::unique(rules).begin(), rules.end());
  return rules;
}

// `parse_check` returns the metric or rule that a name stands for.
std::vector<Waiver> waivers_of(const GateOptions& options,
                               const std::function<std::string(const std::string&)>& parse_check) {
  base::require<base::UsageError>(options.waivers.empty() || !options.fail_on.empty(),
                                  "--waive needs a gate; add --fail-on");
  std::vector<Waiver> waivers;
  for (const std::string& list : options.waivers) {
    for (const std::string& text : base::split(list, ',')) {
      const std::vector<std::string> parts = base::split(text, ':');
      base::require<base::UsageError>(
          parts.size() <= 2 && !parts.at(0).empty(),
          "--waive '{}': write it as KERNEL, or as KERNEL:CHECK to waive only one check", text);
      Waiver& waiver = waivers.emplace_back(Waiver{parts[0], ""});
      if (parts.size() == 1) continue;
      const bool condition = std::ranges::count(launch_conditions, parts[1]) > 0;
      waiver.check = condition ? parts[1] : parse_check(parts[1]);
    }
  }
  return waivers;
}

std::vector<Waiver> rule_waivers(const GateOptions& options) {
  return waivers_of(options, [](const std::string& name) { return parse_rule("--waive", name); });
}

}  // namespace

DiffResult diff(const DiffRequest& request) {
  DiffResult result;
  const Document& before = result.documents.emplace_back(load(request.before));
  const Document& after = result.documents.emplace_back(load(request.after));
  Metrics metrics;
  metrics.add(before);
  metrics.add(after);
  std::vector<Limit> limits;
  for (const std::string& list : request.gate.fail_on) {
    for (const std::string& text : base::split(list, ','))
      limits.push_back(parse_limit(text, metrics));
  }
  const std::vector<Waiver> waivers = waivers_of(request.gate, [&](const std::string& name) {
    const bool condition = std::ranges::count(pair_conditions, name) > 0;
    return condition ? name : metrics.parse("--waive", name);
  });
  result.comparison = compare(before, after);
  if (!limits.empty()) result.gate = gate_on_limits(result.comparison, limits, waivers);
  return result;
}

void check_rules(const GateOptions& options) {
  rules_of(options);
  rule_waivers(options);
}

// By way of JSON, so that both gates read a result in the same way.
Gate apply_rules(const GateOptions& options, const Result& result) {
  return gate_on_rules(read_document("the report", report_json(result)), rules_of(options),
                       rule_waivers(options));
}

}  // namespace perfcast::analysis
