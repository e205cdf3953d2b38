#include "base/app.h"
#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/verbs.h"
#include "machines/reader.h"
#include "mpi/report/report.h"

namespace perfcast::cli {
namespace {

constexpr uint64_t most_threads = 4096;

struct PredictOptions {
  mpi::PredictRequest request;
  std::vector<std::string> ranks;
  std::vector<std::string> iterations;
  std::vector<std::string> machines;
  machines::Overrides overrides;
  std::optional<uint64_t> ranks_per_node;
  std::optional<uint64_t> threads;
  std::string node;
  ResultFiles files;
};

// OMP_NUM_THREADS may be a list, for nested regions.
uint32_t threads_in_environment() {
  const char* list = std::getenv("OMP_NUM_THREADS");
  return std::clamp<uint64_t>(
      base::parse_count(base::split(list != nullptr ? list : "", ',')[0]).value_or(1), 1,
      most_threads);
}

int predict(PredictOptions options) {
  mpi::PredictRequest& request = options.request;
  request.ranks = mpi::parse_rank_counts(options.ranks);
  request.hints = mpi::parse_iterations(options.iterations);
  if (options.ranks_per_node)
    options.overrides.sets.push_back(fmt::format("node.ranks={}", *options.ranks_per_node));
  request.threads = options.threads.value_or(threads_in_environment());
  if (!options.node.empty()) {
    const std::vector<std::string> sets = mpi::node_settings(options.node);
    options.overrides.sets.insert(options.overrides.sets.begin(), sets.begin(), sets.end());
  }
  if (options.machines.empty())
    options.machines.emplace_back(names_of(machines::Kind::cluster).default_machine);
  base::require<base::UsageError>(options.machines.size() == 1 || request.simgrid.empty(),
                                  "--simgrid writes one cluster's platform; name only one with -m");
  const machines::Overrides overrides =
      overrides_for(machines::Kind::cluster, options.overrides, true);
  for (const std::string& name : options.machines)
    request.clusters.push_back(load_cluster(name, overrides));
  const base::Path app = base::require_app(request.argv);
  request.is_script = mpi::is_launch_script(app);
  std::vector<std::string> inputs = machine_files(options.machines);
  inputs.push_back(app);
  if (!options.node.empty())
    std::ranges::copy(machine_files({options.node}), std::back_inserter(inputs));
  for (const std::string& file : files_named_by(request.argv)) inputs.push_back(file);
  options.files.check(inputs);

  const mpi::PredictResult result = mpi::predict(request);
  if (result.studies.empty()) return result.exit_status;
  deliver(mpi::scaling_text(result, style_for(stdout)), stdout,
          options.files.forms(
              [&] { return mpi::scaling_json(result); }, [&] { return mpi::scaling_html(result); },
              [&](report::ImageFormat format) { return mpi::scaling_plot(result, format); }));
  return result.exit_status;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<PredictOptions>();
  flags.list({"-n,--ranks", "N", "predict for N ranks; 4,16,64 gives a scaling study"},
             options->ranks, true);
  flags.require("--ranks");
  flags.list({"-m,--machine", "CLUSTER",
              "simulate this preset or TOML file (default: infiniband);\na,b compares several"},
             options->machines, true);
  flags.list({"--set", "KEY=VALUE", "change one parameter of the machine"},
             options->overrides.sets);
  flags.number({"--ranks-per-node", "N", "put N ranks on each node (default: as the cluster says)"},
               options->ranks_per_node, 1, 1 << 20);
  flags.number(
      {"--threads-per-rank", "N", "assume N OpenMP threads (default: OMP_NUM_THREADS, or 1)"},
      options->threads, 1, most_threads);
  flags.text({"--node", "CPU", "scale the computation to this CPU, a preset or a TOML file"},
             options->node);
  flags.choice({"--scaling", "KIND",
                "report strong or weak scaling (default: weak if a rank's\nwork does not shrink)"},
               {"strong", "weak"},
               [=](size_t index) { options->request.scaling = static_cast<mpi::Scaling>(index); });
  flags.toggle("--all-steps", "run every time step, even where they repeat",
               options->request.all_steps, true);
  flags.list(
      {"--iterations", "FILE:LINE=N", "change the count of an iteration hint in the program"},
      options->iterations);
  flags.toggle("--no-prune", "run the full program on every rank, and ignore hints",
               options->request.prune, false);
  flags.text({"--simgrid", "DIR", "write a trace for SimGrid's replay, in DIR/RANKS"},
             options->request.simgrid);
  options->files.declare(flags, "the scaling");
  flags.command("-- APP [ARGS]", options->request.argv);
  flags.usual(
      "--ranks --machine --set --ranks-per-node --threads-per-rank --node --all-steps --json "
      "--html --plot");
  return [=] { return predict(*options); };
}

}  // namespace

Verb mpi_predict_verb() {
  return {"mpi predict", "Predict a `--for mpi-predict` program's time on a cluster",
          "  perfcast mpi predict -n 64,256,1024 -m ethernet -- ./halo 256\n"
          "  perfcast mpi predict -n 8,512 -- ./app --px '{grid3.x}' --cells '{ranks*1000}'",
          declare, "Predict an MPI program's time, or fit formulas to real runs"};
}

}  // namespace perfcast::cli
