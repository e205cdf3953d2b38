#include "cli/gate.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/output.h"

namespace perfcast::cli {
namespace {

std::string parse_rule(const char* option, const std::string& text) {
  std::string rule = base::lower_case(text);
  base::require<base::UsageError>(std::ranges::count(advice::rule_names, rule) > 0,
                                  "{}: there is no rule '{}'; the rules are {}{}", option, text,
                                  fmt::join(advice::rule_names, ", "),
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
        rules.insert(rules.end(), advice::rule_names.begin(), advice::rule_names.end());
      } else {
        rules.push_back(parse_rule("--fail-on", name));
      }
    }
  }
  std::ranges::sort(rules);
  rules.erase(std::ranges::unique(rules).begin(), rules.end());
  return rules;
}

std::vector<report::Waiver> rule_waivers(const GateOptions& options) {
  return waivers_of(options, [](const std::string& name) { return parse_rule("--waive", name); });
}

}  // namespace

void add_gate(Flags& flags, GateOptions& options) {
  flags.list({"--fail-on", "RULE", "exit with 3 if this advice is given; `all` for any"},
             options.fail_on);
  flags.list({"--waive", "KERNEL[:RULE]", "do not let this kernel, or `host`, fail the gate"},
             options.waivers);
}

std::vector<report::Waiver> waivers_of(
    const GateOptions& options, const std::function<std::string(const std::string&)>& parse_check) {
  base::require<base::UsageError>(options.waivers.empty() || !options.fail_on.empty(),
                                  "--waive needs a gate; add --fail-on");
  std::vector<report::Waiver> waivers;
  for (const std::string& list : options.waivers) {
    for (const std::string& text : base::split(list, ',')) {
      const std::vector<std::string> parts = base::split(text, ':');
      base::require<base::UsageError>(
          parts.size() <= 2 && !parts.at(0).empty(),
          "--waive '{}': give a kernel's name, and after a colon what to waive, if not all", text);
      report::Waiver& waiver = waivers.emplace_back(report::Waiver{parts[0], ""});
      if (parts.size() == 1) continue;
      const bool condition = std::ranges::count(report::launch_conditions, parts[1]) > 0;
      waiver.check = condition ? parts[1] : parse_check(parts[1]);
    }
  }
  return waivers;
}

void check_gate(const GateOptions& options) {
  rules_of(options);
  rule_waivers(options);
}

int announce(const report::Gate& gate) {
  for (const std::string& line : report::gate_lines(gate)) say(line);
  return gate.passed() ? 0 : gate_failed;
}

int apply_gate(const GateOptions& options, std::span<const report::Report> reports) {
  if (options.fail_on.empty()) return 0;
  // By way of JSON, so that both gates judge a result by the same reading of it.
  const report::Document document = report::read_document("the report", report_json(reports));
  return announce(report::gate_on_rules(document, rules_of(options), rule_waivers(options)));
}

}  // namespace perfcast::cli
