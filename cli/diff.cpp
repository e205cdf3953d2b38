#include "analysis/diff/diff.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

struct DiffOptions {
  std::string before;
  std::string after;
  ResultFiles files;
  GateOptions gate;
};

report::Document load(const std::string& file) {
  base::require(!std::filesystem::is_directory(file),
                "{0} is a folder, and diff compares results; write one with `perfcast report {0} "
                "--json FILE`",
                file);
  return report::read_document(file, base::read_input(file, 1024, "a result"));
}

// The paths of these documents, which may have levels and figures beyond the standard ones.
class Metrics {
 public:
  void add(const report::Document& document) {
    for (const report::Result& result : document.results) {
      for (const report::Entry& entry : result.entries) {
        for (const auto& [name, value] : entry.figures) paths_.insert(name);
      }
    }
    for (const std::string& name : report::short_metrics()) paths_.erase(name);
  }

  std::string parse(const char* option, const std::string& text) const {
    if (paths_.contains(text) || report::is_standard_metric(text)) return text;
    std::string name = base::lower_case(text);
    base::require<base::UsageError>(
        report::is_standard_metric(name),
        "{}: there is no metric '{}'{}; the metrics are {}, and these paths: {}", option, text,
        std::ranges::count(advice::rule_names, name) > 0
            ? " (for that rule, use `perfcast report --fail-on`)"
            : "",
        fmt::join(report::short_metrics(), ", "), fmt::join(paths_, ", "));
    return name;
  }

 private:
  std::set<std::string> paths_{report::count_paths().begin(), report::count_paths().end()};
};

report::Limit parse_limit(const std::string& text, const Metrics& metrics) {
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

int diff(const DiffOptions& options) {
  options.files.check({options.before, options.after});
  const report::Document before = load(options.before);
  const report::Document after = load(options.after);
  Metrics metrics;
  metrics.add(before);
  metrics.add(after);
  std::vector<report::Limit> limits;
  for (const std::string& list : options.gate.fail_on) {
    for (const std::string& text : base::split(list, ','))
      limits.push_back(parse_limit(text, metrics));
  }
  const std::vector<report::Waiver> waivers =
      waivers_of(options.gate, [&](const std::string& name) {
        const bool condition = std::ranges::count(report::pair_conditions, name) > 0;
        return condition ? name : metrics.parse("--waive", name);
      });

  const report::Comparison comparison = compare(before, after);
  std::optional<report::Gate> gate;
  if (!limits.empty()) gate = gate_on_limits(comparison, limits, waivers);
  deliver(diff_text(comparison, style_for(stdout)), stdout,
          options.files.forms([&] { return diff_json(comparison, gate); },
                              [&] { return diff_html(comparison, gate); }));
  return gate ? announce(*gate) : 0;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<DiffOptions>();
  flags.text({"before", "FILE", "the baseline, from `perfcast report --json FILE`"},
             options->before);
  flags.text({"after", "FILE", "the result to judge"}, options->after);
  flags.require("before");
  flags.require("after");
  flags.list({"--fail-on", "METRIC=5%",
              "exit with 3 if it rises by more in any launch (-5%: falls);\n"
              "sectors, wavefronts, requests, dram, l1-misses, time-bound,\n"
              "wasted and others, or a path such as global.load_sectors"},
             options->gate.fail_on);
  flags.list({"--waive", "KERNEL[:METRIC]", "do not let this kernel fail the gate"},
             options->gate.waivers);
  options->files.declare(flags);
  return [options] { return diff(*options); };
}

}  // namespace

Verb diff_verb() {
  return {"diff", "Compare two results, or fail if the second is worse",
          "  perfcast diff before.json after.json\n"
          "  perfcast diff before.json after.json --fail-on sectors=5% --fail-on dram=10%\n"
          "  perfcast diff before.json after.json --fail-on wasted=0% --waive scatter:wasted",
          declare};
}

}  // namespace perfcast::cli
