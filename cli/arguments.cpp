#include <CLI/CLI.hpp>

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/thread_team.h"
#include "cli/options.h"

namespace perfcast::cli {
namespace {

constexpr unsigned default_threads_at_most = 16;

// CLI11's own checks print their limits as 300-digit numbers.
CLI::Validator number_from(double least, double most) {
  return {[=](const std::string& text) {
            double value = 0;
            const bool valid =
                CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
            return valid ? ""
                         : fmt::format("'{}' is not a number from {:g} to {:g}", text, least, most);
          },
          ""};
}

template <class T>
CLI::Option* add(CLI::App& verb, const char* names, T& target, const char* value,
                 const std::string& help) {
  return verb.add_option(names, target, help)->type_name(value)->allow_extra_args(false);
}

void add_selection(CLI::App& verb, Selection& selection, const char* count_names) {
  add(verb, "-k,--kernel", selection.kernel, "REGEX", "only kernels whose name matches");
  add(verb, "-s,--launch-skip", selection.skip, "N", "pass over the first N matching launches")
      ->check(number_from(0, 1e18));
  add(verb, count_names, selection.count, "N", "take N matching launches")
      ->check(number_from(1, 1e18));
}

void add_overrides(CLI::App& verb, machines::Overrides& overrides) {
  add(verb, "--set", overrides.sets, "KEY=VALUE", "change one figure of the machine");
  add(verb, "--cache", overrides.caches, "SPEC",
      "replace the caches, once per level:\nNAME=SIZE,WAYS,LINE[,POLICY][,WRITE]");
}

void add_recording(CLI::App& verb, RecordOptions& options) {
  add(verb, "-o,--output", options.output, "DIR",
      "the recording (perfcast.rec); the one before is kept as DIR.old");
  add_selection(verb, options.selection, "-c,--launch-count");
  verb.add_flag("--all", options.all,
                "record every launch in full, not two of each kernel and range");
  add(verb, "--as", options.pose, "MACHINE", "answer the app's device queries as this GPU would");
  verb.prefix_command();  // as a positional option, the app's "[1,2]" would be split in two
}

void add_analysis(CLI::App& verb, AnalysisOptions& options) {
  sched::Options& simulation = options.simulation;
  add(verb, "-m,--machine", options.machines, "MACHINE",
      "a preset or a TOML file (a100); a,b,c compares several")
      ->delimiter(',');
  add_overrides(verb, options.overrides);
  add(verb, "--json", options.json, "FILE", "write the result as JSON too; - is stdout");
  const std::vector<std::string> orders(sched::order_names.begin(), sched::order_names.end());
  const auto set_order = [&simulation, orders](const std::string& name) {
    simulation.order = static_cast<sched::Order>(std::ranges::find(orders, name) - orders.begin());
  };
  verb.add_option_function<std::string>("--order", set_order,
                                        "none, seq, rr, rand, coalesced or gpu (gpu)")
      ->type_name("ORDER")
      ->check(CLI::IsMember(orders).description(""));
  add(verb, "--registers", simulation.registers, "N",
      fmt::format("registers per work-item, for occupancy ({})", simulation.registers))
      ->check(number_from(1, 1024));
  verb.add_flag_callback(
      "--cold", [&] { simulation.warm = false; },
      "start with empty caches, not as the app left L2");
  verb.add_flag("--reuse", simulation.reuse, "add reuse distances and miss rates over cache sizes");
  const auto set_sample = [&simulation](const std::string& text) {
    const bool percent = text.ends_with('%');
    double share = 0;
    const bool valid =
        CLI::detail::lexical_cast(text.substr(0, text.size() - (percent ? 1 : 0)), share);
    simulation.sample = percent ? share / 100 : share;
    base::require<base::UsageError>(valid && simulation.sample > 0 && simulation.sample <= 1,
                                    "--sample {}: give a share such as 0.1 or 10%", text);
  };
  verb.add_option_function<std::string>("--sample", set_sample,
                                        "estimate from this share of the work-groups: 0.1 or 10%")
      ->type_name("SHARE");
  add(verb, "--seed", simulation.seed, "N",
      "for the rand order, random replacement and latencies (1)")
      ->check(number_from(0, 1e18));
  add(verb, "--tolerance", options.tolerance, "X",
      "the relative error allowed in floating-point outputs (1e-4)")
      ->check(number_from(0, 1));
  add(verb, "--timeout", options.timeout, "SECONDS",
      "cut a launch off (60, or more if it was slow in the app)")
      ->check(number_from(0.01, 1e9));
  add(verb, "--device", options.device, "NAME",
      "replay on this OpenCL device, by number or part of its name");
  add(verb, "-j,--threads", simulation.threads, "N", "threads to use (one per processor, up to 16)")
      ->check(number_from(1, 256));
  verb.add_flag("--profile", options.profile, "show where perfcast's own time went");
}

void add_input(CLI::App& verb, AnalysisOptions& options, const char* what) {
  verb.add_option("input", options.input, fmt::format("{} (perfcast.rec)", what))->type_name("");
  add_selection(verb, options.selection, "-c,--launch-count");
  add_analysis(verb, options);
  add(verb, "--source", options.edits.source, "FILE",
      "run this source in place of the recorded one");
  add(verb, "-D", options.edits.defines, "NAME[=VALUE]", "define a macro, overriding the app's");
  add(verb, "--local-size", options.edits.local_size, "X[,Y[,Z]]", "run with this work-group size");
}

void add_replay(CLI::App& verb, AnalysisOptions& options) {
  add_input(verb, options, "a recording");
  CLI::Option* count =
      verb.add_flag("--count", options.count_only, "only count accesses, which is quicker");
  add(verb, "--trace", options.trace, "FILE", "store the accesses, for `report FILE`")
      ->excludes(count)
      ->excludes("--sample");
  count->excludes("--sample");
  verb.add_flag("--time", options.time, "also time each kernel as it is, on the replay device");
  add(verb, "--dump-source", options.dump_source, "PATH",
      "write the kernels' source to stdout, FILE.cl or DIR/KERNEL.cl,\nand replay nothing")
      ->expected(0, 1);
}

}  // namespace

Options parse_arguments(int argc, const char* const* argv) {
  Options options;
  options.analysis.simulation.threads =
      std::min(base::available_processors(), default_threads_at_most);
  CLI::App app(
      "Predicts how an OpenCL app's kernels would use a GPU's memory system, without the GPU.",
      "perfcast");
  app.set_version_flag("--version", "perfcast " PERFCAST_VERSION);
  app.get_formatter()->column_width(32);
  app.get_formatter()->label("SUBCOMMAND", "VERB");
  app.require_subcommand(0, 1);
  app.footer("Examples:\n  perfcast run -m gtx480 -- ./app\n  perfcast run --help");
  const auto verb = [&](const char* name, const char* summary, const char* examples) -> CLI::App& {
    return *app.add_subcommand(name, summary)
                ->group("Verbs")
                ->footer(fmt::format("Examples:\n{}", examples));
  };

  CLI::App& run = verb("run", "Record the app given after --, then report on stderr",
                       "  perfcast run -m gtx480 -- ./app\n  perfcast run -m v100 --as v100 -k "
                       "gemm --json result.json -- python3 app.py");
  add_analysis(run, options.analysis);
  add_recording(run, options.record);
  add_recording(verb("record", "Run the app given after --, and record its launches",
                     "  perfcast record -o app.rec -- ./app input.dat\n  perfcast record -k "
                     "'^gemm' -s 10 -c 1 -- mpirun -n 4 ./app"),
                options.record);
  add_replay(verb("replay", "Run a recording's launches again, and check their outputs",
                  "  perfcast replay app.rec --count\n  perfcast replay app.rec -k gemm "
                  "--dump-source > gemm.cl\n"
                  "  perfcast replay app.rec -k gemm --source gemm.cl --time"),
             options.analysis);
  add_input(
      verb("report", "Simulate a recording or a trace file on a GPU",
           "  perfcast report app.rec -m gtx480,v100,a100\n  perfcast report app.rec -m v100 --set "
           "L1.size=64K --json -\n"
           "  perfcast report app.rec --cache L1=32K,8,64 --cache L2=1M,16,64,fifo --order seq"),
      options.analysis, "a recording or a trace file");
  CLI::App& machines = verb("machines", "List the presets, or show and check a machine",
                            "  perfcast machines\n  perfcast machines v100 --set L1.size=64K\n  "
                            "perfcast machines v100 --toml > my-gpu.toml");
  machines.add_option("machine,-m,--machine", options.machines.names, "a preset or a TOML file")
      ->type_name("MACHINE")
      ->delimiter(',');
  add_overrides(machines, options.machines.overrides);
  add(machines, "--json", options.machines.json, "FILE", "write it as JSON too; - is stdout");
  machines.add_flag("--toml", options.machines.toml, "print its file, as a start for your own")
      ->excludes("--set", "--cache", "--json");

  // CLI11 would end a verb at `--`, and take what follows for our own options.
  const char* const* end = std::find(argv, argv + argc, std::string_view("--"));
  const bool has_app = end != argv + argc && argc > 1 &&
                       (argv[1] == std::string("run") || argv[1] == std::string("record"));
  try {
    app.parse(has_app ? static_cast<int>(end - argv) : argc, argv);
  } catch (const CLI::CallForVersion& version) {
    return {.help = fmt::format("{}\n", version.what())};
  } catch (const CLI::Success&) {
    return {.help = app.help()};
  } catch (const CLI::ParseError& error) {
    const auto verbs = app.get_subcommands();
    base::fail<base::UsageError>("{}; see `perfcast {}--help`", error.what(),
                                 verbs.empty() ? "" : verbs[0]->get_name() + " ");
  }
  base::require<base::UsageError>(
      !app.get_subcommands().empty(),
      "name a verb: run, record, replay, report or machines; see `perfcast --help`");
  const CLI::App& chosen = *app.get_subcommands()[0];
  if (chosen.get_prefix_command()) {
    std::vector<std::string>& words = options.record.app = chosen.remaining();
    const std::string first = words.empty() ? "" : words[0];
    base::require<base::UsageError>(!first.starts_with('-'),
                                    "unknown option {}; see `perfcast {} --help`", first,
                                    chosen.get_name());
    if (has_app) words.insert(words.end(), words.empty() ? end + 1 : end, argv + argc);
    base::require<base::UsageError>(!words.empty(),
                                    "an app is required: perfcast {} [OPTIONS] -- APP [ARGS]",
                                    chosen.get_name());
  }
  // In `replay --dump-source app.rec`, the recording is the input.
  const CLI::App& replay = *app.get_subcommand("replay");
  if (replay.count("--dump-source") > 0) {
    std::string target = options.analysis.dump_source.value_or("");
    if (replay.count("input") == 0 && trace::is_recording(target))
      options.analysis.input = std::exchange(target, "-");
    options.analysis.dump_source = target.empty() ? "-" : target;
  }
  options.verb = chosen.get_name();
  return options;
}

}  // namespace perfcast::cli
