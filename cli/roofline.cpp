#include <fmt/ranges.h>
#include <unistd.h>

#include "base/app.h"
#include "base/text.h"
#include "base/thread_team.h"
#include "cli/shared_flags.h"
#include "cli/verbs.h"
#include "cpuside/roofline/report/report.h"
#include "machines/erm_options.h"
#include "report/table.h"

namespace perfcast::cli {
namespace {

using roofline::Detail;

struct RooflineOptions {
  roofline::Request request;
  std::vector<std::string> machines;
  machines::Overrides overrides;
  std::vector<std::string> erm;  // NAME=VALUE
  bool warm = false;
  bool full = false;
  ResultFiles files;
};

std::optional<std::string> erm_value(const RooflineOptions& options, const std::string& name) {
  for (const std::string& entry : options.erm) {
    if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return std::nullopt;
}

Detail detail_of(const RooflineOptions& options) {
  const std::string only =
      base::lower_case(erm_value(options, "report-only-performance").value_or("0"));
  if (only == "0" || only == "false") return options.full ? Detail::full : Detail::screen;
  base::require<base::UsageError>(only == "1" || only == "true",
                                  "-report-only-performance={}: give 0 or 1", only);
  base::require<base::UsageError>(
      !options.full, "--full and -report-only-performance contradict each other; give one of them");
  return Detail::performance;
}

int run(const RooflineOptions& options) {
  // The options are all checked first, so that a mistake does not cost a run of the app.
  roofline::Request request = options.request;
  request.function = erm_value(options, "function").value_or(request.function);
  const Detail detail = detail_of(options);
  request.cpus =
      roofline::load_cpus(options.machines, options.overrides, options.erm, options.warm);
  std::vector<std::string> inputs = machine_files(options.machines);
  inputs.push_back(base::require_app(request.app.argv));
  std::ranges::copy(files_named_by(request.app.argv), std::back_inserter(inputs));
  options.files.check(inputs);
  if (takes_stdout({options.files.json, options.files.html}))
    request.app.descriptors[STDOUT_FILENO] = STDERR_FILENO;

  // If the app has failed, its exit status wins over that of an error of ours.
  base::ExitStatus app;
  try {
    const roofline::Result result = roofline::run(request);
    app = result.run.app;
    deliver(text_of(result, detail, style_for(stderr)), stderr,
            options.files.forms([&] { return json_of(result); }, [&] { return page_of(result); },
                                [&](auto format) { return plot_of(result, format); }));
  } catch (const base::Error& error) {
    if (const auto* ended = dynamic_cast<const roofline::NothingToAnalyse*>(&error))
      app = ended->app;
    if (app.ok()) throw;
    say(error.what());
  }
  return end_as(app);
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<RooflineOptions>();
  roofline::Request& request = options->request;
  request.options.threads = base::available_processors();
  flags.text({"--function", "NAME", "analyse this function and its callees (default: main)"},
             request.function);
  flags.list({"-m,--machine", "MACHINE",
              "model this CPU's preset or TOML file (default: host);\na,b compares several"},
             options->machines, true);
  add_overrides(flags, options->overrides);
  flags.toggle("--warm", "use the first call only to warm the caches", options->warm);
  flags.toggle("--full", "show every table of the Extended Roofline Model (ERM)", options->full);
  flags.toggle("--sensitivity", "rank the speed-ups if each resource were twice as good",
               request.options.sensitivity);
  flags.number({"-j,--threads", "N", "use N threads (default: one per processor)"},
               request.options.threads, 1, 256);
  options->files.declare(flags, "the extended roofline");
  flags.foreign(
      "ERM's options, as -NAME=VALUE or -NAME VALUE, change the machine too:\n" +
          report::paragraph(fmt::format("-{}", fmt::join(machines::erm_option_names(), " -")), 2,
                            0),
      [=](std::vector<std::string>& words) { options->erm = machines::take_erm_options(words); });
  flags.command("-- APP [ARGS]", request.app.argv);
  flags.usual("--function --machine --sensitivity --json --html --plot");
  return [=] { return run(*options); };
}

}  // namespace

Verb roofline_verb() {
  return {
      "roofline", "Find the CPU bottleneck of a function built with cc --for roofline",
      "  perfcast roofline --function mvm -m skylake --sensitivity --plot mvm.png -- ./mvm\n"
      "  perfcast roofline -function mvm -m sandybridge -reorder-buffer-size=32 --full -- ./mvm",
      declare};
}

}  // namespace perfcast::cli
