#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "base/progress.h"
#include "base/text.h"
#include "base/thread_team.h"
#include "cli/verbs.h"
#include "cpuside/roofline/model/analyse.h"
#include "machines/erm_options.h"
#include "cpuside/roofline/report/report.h"
#include "report/table.h"

namespace perfcast::cli {
namespace {

struct RooflineOptions {
  std::string function = "main";
  std::vector<std::string> machines;
  machines::Overrides overrides;
  std::vector<std::string> erm;  // NAME=VALUE
  bool warm = false;
  bool full = false;
  roofline::Options analysis;
  ResultFiles files;
  std::vector<std::string> app;
};

// How long the run is cannot be known, so it shows how far it has come.
class WatchedSource : public trace::DagSource {
 public:
  explicit WatchedSource(trace::DagSource& source) : source_(source) {}

  std::span<const trace::Node> next() override {
    const std::span<const trace::Node> nodes = source_.next();
    count_ += nodes.size();
    if (count_ >= 1'000'000)
      progress_.show(fmt::format("scheduled {} million nodes", count_ / 1'000'000));
    return nodes;
  }
  const trace::DagProgram& program() const override { return source_.program(); }

 private:
  trace::DagSource& source_;
  base::Progress progress_;
  uint64_t count_ = 0;
};

std::optional<std::string> erm_value(const RooflineOptions& options, const std::string& name) {
  std::optional<std::string> value;
  for (const std::string& entry : options.erm) {
    if (entry.starts_with(name + "=")) value = entry.substr(name.size() + 1);
  }
  return value;
}

report::RooflineDetail detail_of(const RooflineOptions& options) {
  const std::string only =
      base::lower_case(erm_value(options, "report-only-performance").value_or("0"));
  if (only == "0" || only == "false")
    return options.full ? report::RooflineDetail::full : report::RooflineDetail::screen;
  base::require<base::UsageError>(only == "1" || only == "true",
                                  "-report-only-performance={}: give 0 or 1", only);
  base::require<base::UsageError>(!options.full,
                                  "--full and -report-only-performance differ; give one of them");
  return report::RooflineDetail::performance;
}

std::vector<machines::Cpu> cpus_of(const RooflineOptions& options) {
  base::require<base::UsageError>(
      overrides_for(machines::Kind::gpu, options.overrides, false).empty(),
      "a --set or --cache starts with 'gpu.', but roofline models only a CPU; leave it out");
  std::vector<std::string> names = options.machines;
  if (names.empty()) names.emplace_back(names_of(machines::Kind::cpu).default_machine);
  std::vector<machines::Cpu> cpus;
  for (const std::string& name : names) {
    machines::Cpu& cpu = cpus.emplace_back(
        machines::load_cpu(name, overrides_for(machines::Kind::cpu, options.overrides, true)));
    apply_erm_options(cpu, options.erm);
    cpu.core.warm |= options.warm;
  }
  return cpus;
}

report::RooflineRun schedule(const RooflineOptions& options, const std::string& function,
                             const std::vector<machines::Cpu>& cpus) {
  std::vector<machines::Core> cores(cpus.size());
  std::ranges::transform(cpus, cores.begin(), &machines::Cpu::core);
  try {
    base::Command command{options.app};
    // A document on stdout must be all that is there.
    if (takes_stdout({options.files.json, options.files.html}))
      command.descriptors[STDOUT_FILENO] = STDERR_FILENO;
    const std::unique_ptr<trace::DagApp> app = trace::start_dag_app(command, function);
    std::vector<roofline::Analysis> analyses;
    {
      WatchedSource source(*app);
      analyses = roofline::analyse(source, cores, options.analysis);
    }
    report::RooflineRun run{app->finish(), app->program().lines};
    for (size_t i = 0; i < cpus.size(); ++i)
      run.reports.push_back({cpus[i], std::move(analyses[i])});
    return run;
  } catch (const base::SpawnError& error) {
    throw base::AppNotStarted(error);
  }
}

int run(const RooflineOptions& options) {
  // A mistake in these should not cost a run of the app.
  const std::string function = erm_value(options, "function").value_or(options.function);
  const report::RooflineDetail detail = detail_of(options);
  const std::vector<machines::Cpu> cpus = cpus_of(options);
  std::vector<std::string> inputs = machine_files(options.machines);
  inputs.push_back(base::require_app(options.app));
  std::ranges::copy(files_named_by(options.app), std::back_inserter(inputs));
  options.files.check(inputs);

  report::RooflineRun result;
  try {
    result = schedule(options, function, cpus);
  } catch (const trace::NoFunction& error) {
    if (error.app.ok()) throw;
    say(error.what());
    return end_as(error.app);
  }
  const base::ExitStatus app = result.run.app;
  if (!app.ok()) {
    result.run.problems.push_back(
        fmt::format("The app failed ({}); this is what it executed until then.", app.describe()));
  }
  try {
    for (const auto& [cpu, analysis] : result.reports) {
      base::require(!cpu.core.warm || analysis.calls >= 2,
                    "{} was called only once, and with a warm cache the first call only fills the "
                    "caches; call it twice, or leave out --warm and -warm-cache",
                    result.run.function);
    }
    deliver(roofline_text(result, detail, style_for(stderr)), stderr,
            options.files.forms(
                [&] { return roofline_json(result); }, [&] { return roofline_html(result); },
                [&](report::ImageFormat format) { return roofline_plot(result, format); }));
  } catch (const base::Error& error) {
    if (app.ok()) throw;
    say(error.what());
  }
  return end_as(app);
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<RooflineOptions>();
  options->analysis.threads = base::available_processors();
  flags.text({"--function", "NAME", "schedule its calls, with their callees (main)"},
             options->function);
  flags.list(
      {"-m,--machine", "MACHINE", "a CPU's preset or TOML file (host); a,b compares several"},
      options->machines, true);
  add_overrides(flags, options->overrides);
  flags.toggle("--warm", "let the first call only fill the caches", options->warm);
  flags.toggle("--full", "show every table of ERM's report", options->full);
  flags.toggle("--sensitivity", "rank the speed-ups if each resource were twice as good",
               options->analysis.sensitivity);
  flags.number({"-j,--threads", "N", "threads to use (one per processor)"},
               options->analysis.threads, 1, 256);
  options->files.declare(flags, "the extended roofline");
  flags.foreign(
      "ERM's options, as -NAME=VALUE or -NAME VALUE, change the machine too:\n" +
          report::paragraph(fmt::format("-{}", fmt::join(machines::erm_option_names(), " -")), 2,
                            0),
      [=](std::vector<std::string>& words) { options->erm = machines::take_erm_options(words); });
  flags.command("-- APP [ARGS]", options->app);
  return [=] { return run(*options); };
}

}  // namespace

Verb roofline_verb() {
  return {
      "roofline", "Say what in a CPU limits a function of an app built with cc --for roofline",
      "  perfcast roofline --function mvm -m skylake --sensitivity --plot mvm.png -- ./mvm\n"
      "  perfcast roofline -function mvm -m sandybridge -reorder-buffer-size=32 --full -- ./mvm",
      declare};
}

}  // namespace perfcast::cli
