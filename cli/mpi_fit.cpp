#include "analysis/record.h"
#include "cli/shared_flags.h"
#include "cli/verbs.h"
#include "mpi/report/report.h"

namespace perfcast::cli {
namespace {

struct FitOptions {
  mpi::FitRequest request;
  std::vector<std::string> ranks;
  std::string cluster;
  ResultFiles files;
};

int fit(FitOptions options) {
  options.files.check(options.request.inputs, {options.cluster});
  options.request.targets = mpi::parse_rank_counts(options.ranks);
  for (const std::string& input : options.request.inputs) {
    if (std::filesystem::is_directory(input)) analysis::hold_recording(input);
  }
  if (!options.cluster.empty()) {
    const mpi::NetworkFit network = mpi::fit_network(options.request);
    deliver(mpi::network_text(network), stdout,
            {{options.cluster, [&] { return mpi::cluster_file(network); }}});
    return 0;
  }
  const mpi::FitResult result = mpi::fit(options.request);
  deliver(mpi::fit_text(result, style_for(stdout)), stdout,
          options.files.forms(
              [&] { return mpi::fit_json(result); }, [&] { return mpi::fit_html(result); },
              [&](report::ImageFormat format) { return mpi::fit_plot(result, format); }));
  return 0;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<FitOptions>();
  flags.list({"input", "", "recordings of a `--for mpi-time` program, or CSV files"},
             options->request.inputs);
  flags.require("input");
  flags.list({"-n,--ranks", "N", "predict for N ranks (default: twice the largest run)"},
             options->ranks, true);
  flags.number({"--up-to", "N", "fit the runs of up to N ranks, and test on the larger ones"},
               options->request.up_to, 1, 1e9);
  flags.choice({"--family", "NAME", "fit extended formulas (the default) or profpred's"},
               {"extended", "profpred"},
               [=](size_t index) { options->request.family = static_cast<mpi::Family>(index); });
  flags.text({"--cluster", "FILE",
              "write a cluster's machine file, from a ping-pong's\n"
              "recording or the OSU benchmarks' output"},
             options->cluster);
  options->files.declare(flags, "the curves");
  flags.exclude("--cluster", {"--ranks", "--up-to", "--family", "--json", "--html", "--plot"});
  return [=] { return fit(*options); };
}

}  // namespace

Verb mpi_fit_verb() {
  return {"mpi fit", "Fit each MPI call's time to a formula in ranks and bytes",
          "  perfcast mpi fit run4.rec run16.rec run36.rec run64.rec -n 256\n"
          "  perfcast mpi fit times.csv --up-to 81 --family profpred\n"
          "  perfcast mpi fit osu_latency.txt osu_bw.txt --cluster ours.toml",
          declare};
}

}  // namespace perfcast::cli
