#include "cli/report_options.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

struct DiffOptions : analysis::DiffRequest {
  ResultFiles files;
};

int diff(const DiffOptions& options) {
  options.files.check({options.before, options.after});
  const analysis::DiffResult result = analysis::diff(options);
  deliver(
      diff_text(result.comparison, style_for(stdout)), stdout,
      options.files.forms([&] { return diff_json(result); }, [&] { return diff_html(result); }));
  return result.gate ? announce(*result.gate) : 0;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<DiffOptions>();
  flags.text({"before", "FILE", "the baseline, from `perfcast report --json FILE`"},
             options->before);
  flags.text({"after", "FILE", "the result to judge"}, options->after);
  flags.require("before");
  flags.require("after");
  flags.list({"--fail-on", "METRIC=5%",
              "exit with 3 if the metric rises by more in any launch;\n"
              "-5% limits a fall. Metrics include time, sectors,\n"
              "wavefronts, dram, and JSON paths like global.load_sectors"},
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
          "  perfcast diff before.json after.json --fail-on time=5%\n"
          "  perfcast diff before.json after.json --fail-on sectors=5% --fail-on dram=10%\n"
          "  perfcast diff before.json after.json --fail-on wasted=0% --waive scatter:wasted",
          declare};
}

}  // namespace perfcast::cli
