#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "base/progress.h"
#include "base/text.h"
#include "cli/cc.h"
#include "cli/verbs.h"
#include "mpi/run.h"
#include "mpi/simgrid.h"
#include "mpi/simulate.h"
#include "report/mpi.h"

namespace perfcast::cli {
namespace {

struct PredictOptions {
  mpi::RunOptions run;
  std::vector<std::string> ranks;
  std::vector<std::string> iterations;
  std::string machine{names_of(machines::Kind::cluster).default_machine};
  machines::Overrides overrides;
  std::optional<uint64_t> ranks_per_node;
  std::string simgrid;
  std::string json;
  std::string html;
  std::string plot;
};

int predict(PredictOptions options) try {
  base::require<base::UsageError>(!options.run.argv.empty(),
                                  "an app is required: end the command with -- APP [ARGS]");
  const std::vector<uint32_t> counts = rank_counts(options.ranks);
  options.run.hints = hints_of(options.iterations);
  if (options.ranks_per_node)
    options.overrides.sets.push_back(fmt::format("node.ranks={}", *options.ranks_per_node));
  mpi::Scaling scaling{fmt::to_string(fmt::join(options.run.argv, " ")),
                       load_cluster(options.machine, overrides_for(machines::Kind::cluster,
                                                                   options.overrides, true)),
                       options.run.prune};
  check_writable({options.json, options.html, options.plot});
  if (!options.plot.empty()) report::image_format(options.plot);
  const off_t input = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
  pollfd piped{STDIN_FILENO, POLLIN};
  base::require<base::UsageError>(
      counts.size() == 1 || input >= 0 || ::isatty(STDIN_FILENO) == 1 ||
          ::poll(&piped, 1, 100) <= 0 || (piped.revents & POLLIN) == 0,
      "only the first of several runs would get the input from a pipe; save it, and use < FILE");
  int status = 0;
  for (const uint32_t ranks : counts) {
    ::lseek(STDIN_FILENO, input, SEEK_SET);
    const auto began = std::chrono::steady_clock::now();
    try {
      mpi::Trace trace;
      {
        base::Progress progress;
        progress.show(fmt::format("running {} ranks", ranks));
        trace = mpi::run_ranks(options.run, ranks, scaling.cluster);
        progress.show(fmt::format("simulating {} ranks", ranks));
        scaling.predictions.push_back(mpi::simulate(trace, scaling.cluster));
      }
      scaling.predictions.back().own_seconds =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
      if (options.simgrid.empty()) continue;
      const base::Path folder = base::Path(options.simgrid) / std::to_string(ranks);
      say(fmt::format("in {}, run: {}", folder.string(),
                      mpi::write_simgrid(trace, scaling.cluster, folder)));
    } catch (const base::SpawnError&) {
      throw;
    } catch (const base::Error& error) {
      // The other counts may have taken long, and still stand.
      say(error.what());
      status = 1;
    }
  }
  if (scaling.predictions.empty()) return status;
  deliver(report::scaling_text(scaling, style_for(stdout)), stdout,
          {{options.json, [&] { return report::scaling_json(scaling, counts.size() > 1); }},
           {options.html, [&] { return report::scaling_html(scaling); }},
           {options.plot,
            [&] { return report::scaling_plot(scaling, report::image_format(options.plot)); }}});
  return status;
} catch (const base::SpawnError& error) {
  throw AppNotStarted(error);
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<PredictOptions>();
  flags.list({"-n,--ranks", "N", "how many ranks; several give a scaling study"}, options->ranks,
             true);
  flags.require("--ranks");
  flags.text({"-m,--machine", "CLUSTER", "a preset or a TOML file (infiniband)"}, options->machine);
  flags.list({"--set", "KEY=VALUE", "change one figure of it"}, options->overrides.sets);
  flags.number({"--ranks-per-node", "N", "instead of the cluster's"}, options->ranks_per_node, 1,
               1 << 20);
  flags.list({"--iterations", "FILE:LINE=N", "another count for a hint that it was built with"},
             options->iterations);
  flags.toggle("--no-prune", "run every rank whole and without hints, as a check",
               options->run.prune, false);
  flags.text({"--simgrid", "DIR", "write a trace for SimGrid's replay, in DIR/RANKS"},
             options->simgrid);
  flags.text({"--json", "FILE", "write the result as JSON too; - is stdout"}, options->json);
  flags.text({"--html", "FILE", "write a page that works offline"}, options->html);
  flags.text({"--plot", "FILE", "draw the scaling, as .png or .svg"}, options->plot);
  flags.command(options->run.argv);
  return [=] { return predict(*options); };
}

}  // namespace

std::vector<uint32_t> rank_counts(const std::vector<std::string>& words) {
  std::set<uint32_t> counts;
  for (const std::string& word : words) {
    const uint64_t count = base::parse_count(word).value_or(0);
    base::require<base::UsageError>(count >= 1 && count <= 1 << 20,
                                    "-n: '{}' is not a number of ranks from 1 to 1048576", word);
    counts.insert(count);
  }
  return {counts.begin(), counts.end()};
}

Verb mpi_predict_verb() {
  return {"mpi predict", "Predict a `--for mpi-predict` program's time on a cluster",
          "  perfcast cc --for mpi-predict clang-19 -O2 examples/mpi/halo.c -o halo\n"
          "  perfcast mpi predict -n 64,256,1024 -m ethernet -- ./halo 256\n"
          "  perfcast mpi predict -n 16,4096 --plot scaling.png -- ./app --cells '{ranks}000'",
          declare};
}

}  // namespace perfcast::cli
