#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "base/output_file.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/verbs.h"
#include "mpi/simulate/run.h"
#include "mpi/simulate/simgrid.h"
#include "mpi/simulate/simulate.h"
#include "mpi/report/report.h"

namespace perfcast::cli {
namespace {

struct PredictOptions {
  mpi::RunOptions run;
  std::vector<std::string> ranks;
  std::vector<std::string> iterations;
  std::vector<std::string> machines;
  machines::Overrides overrides;
  std::optional<uint64_t> ranks_per_node;
  std::string simgrid;
  ResultFiles files;
};

std::vector<mpi::Scaling> studies_of(PredictOptions options) {
  if (options.ranks_per_node)
    options.overrides.sets.push_back(fmt::format("node.ranks={}", *options.ranks_per_node));
  if (options.machines.empty())
    options.machines.emplace_back(names_of(machines::Kind::cluster).default_machine);
  base::require<base::UsageError>(options.machines.size() == 1 || options.simgrid.empty(),
                                  "--simgrid writes one cluster's platform; give -m one");
  std::vector<mpi::Scaling> studies;
  for (const std::string& name : options.machines) {
    studies.push_back(
        {fmt::to_string(fmt::join(options.run.argv, " ")),
         load_cluster(name, overrides_for(machines::Kind::cluster, options.overrides, true)),
         options.run.prune});
  }
  return studies;
}

// Clusters on which the ranks would do the same share a run, and so have the same compute times.
bool run_alike(const machines::Cluster& a, const machines::Cluster& b, const mpi::Trace& trace) {
  const bool polls = std::ranges::any_of(trace.notes, [](const auto& note) {
    return note.text.find("is polled") != std::string::npos;
  });
  return a.eager_bytes == b.eager_bytes && a.ranks_per_node == b.ranks_per_node &&
         (!polls || (a.network.latency_us == b.network.latency_us &&
                     a.network.gb_per_second == b.network.gb_per_second));
}

// Its files belong together, so they all appear at once.
void export_simgrid(const mpi::Trace& trace, const machines::Cluster& cluster,
                    const base::Path& folder) {
  base::OutputFolder output(folder);
  const std::string command = mpi::write_simgrid(trace, cluster, output.draft());
  output.commit();
  say(fmt::format("in {}, run: {}", folder.string(), command));
}

// `input` is where standard input begins.
void add_predictions(std::vector<mpi::Scaling>& studies, uint32_t ranks,
                     const PredictOptions& options, off_t input) {
  mpi::Trace trace;
  for (size_t i = 0; i < studies.size(); ++i) {
    const machines::Cluster& cluster = studies[i].cluster;
    const auto began = std::chrono::steady_clock::now();
    {
      base::Progress progress;
      if (i == 0 || !run_alike(cluster, studies[i - 1].cluster, trace)) {
        progress.show(fmt::format("running {} ranks", ranks));
        ::lseek(STDIN_FILENO, input, SEEK_SET);
        trace = mpi::run_ranks(options.run, ranks, cluster);
      }
      progress.show(fmt::format("simulating {} ranks", ranks));
      studies[i].predictions.push_back(mpi::simulate(trace, cluster));
    }
    studies[i].predictions.back().own_seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    if (options.simgrid.empty()) continue;
    export_simgrid(trace, cluster, base::Path(options.simgrid) / std::to_string(ranks));
  }
}

int predict(PredictOptions options) try {
  const std::vector<uint32_t> counts = rank_counts(options.ranks);
  options.run.hints = hints_of(options.iterations);
  std::vector<mpi::Scaling> studies = studies_of(options);
  const bool several = counts.size() * studies.size() > 1;
  const base::Path app = base::require_app(options.run.argv);
  mpi::require_prediction(app);
  std::vector<std::string> inputs = machine_files(options.machines);
  inputs.push_back(app);
  std::ranges::copy(files_named_by(options.run.argv), std::back_inserter(inputs));
  options.files.check(inputs);
  const off_t input = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
  pollfd piped{STDIN_FILENO, POLLIN};
  base::require<base::UsageError>(
      !several || input >= 0 || ::isatty(STDIN_FILENO) == 1 || ::poll(&piped, 1, 100) <= 0 ||
          (piped.revents & POLLIN) == 0,
      "only the first of several runs would get the input from a pipe; save it, and use < FILE");
  int status = 0;
  for (const uint32_t ranks : counts) {
    // The other counts may have taken long, and still stand.
    try {
      add_predictions(studies, ranks, options, input);
    } catch (const base::SpawnError&) {
      throw;
    } catch (const base::Error& error) {
      say(error.what());
      const auto* failed = dynamic_cast<const mpi::RunFailed*>(&error);
      status = failed != nullptr && failed->code != 0 ? failed->code : 1;
    }
  }
  std::erase_if(studies, [](const mpi::Scaling& one) { return one.predictions.empty(); });
  if (studies.empty()) return status;
  deliver(report::scaling_text(studies, style_for(stdout)), stdout,
          options.files.forms(
              [&] { return report::scaling_json(studies, several); },
              [&] { return report::scaling_html(studies); },
              [&](report::ImageFormat format) { return report::scaling_plot(studies, format); }));
  return status;
} catch (const base::SpawnError& error) {
  throw base::AppNotStarted(error);
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<PredictOptions>();
  flags.list({"-n,--ranks", "N", "how many ranks; several give a scaling study"}, options->ranks,
             true);
  flags.require("--ranks");
  flags.list(
      {"-m,--machine", "CLUSTER", "a preset or a TOML file (infiniband); a,b compares several"},
      options->machines, true);
  flags.list({"--set", "KEY=VALUE", "change one figure of the machine"}, options->overrides.sets);
  flags.number({"--ranks-per-node", "N", "instead of the cluster's"}, options->ranks_per_node, 1,
               1 << 20);
  flags.list({"--iterations", "FILE:LINE=N", "another count for a hint that it was built with"},
             options->iterations);
  flags.toggle("--no-prune", "run every rank whole and without hints, as a check",
               options->run.prune, false);
  flags.text({"--simgrid", "DIR", "write a trace for SimGrid's replay, in DIR/RANKS"},
             options->simgrid);
  options->files.declare(flags, "the scaling");
  flags.command("-- APP [ARGS]", options->run.argv);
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
          declare, "Predict an MPI program's time, or fit formulas to real runs"};
}

}  // namespace perfcast::cli
