#include <algorithm>

#include "cli/verbs.h"
#include "mpi/report/report.h"

namespace perfcast::cli {
namespace {

struct FitCommand {
  std::vector<std::string> inputs;
  std::vector<std::string> ranks;
  mpi::FitOptions fit;
  std::string cluster;
  ResultFiles files;
};

int fit(FitCommand options) {
  options.files.check(options.inputs, {options.cluster});
  options.fit.targets = rank_counts(options.ranks);
  std::vector<mpi::Timing> timings;
  std::vector<mpi::Timing> recorded;
  std::set<std::string> programs;
  for (const std::string& input : options.inputs) {
    if (!std::filesystem::is_directory(input)) {
      std::ranges::copy(mpi::read_timings(base::read_input(input, 64, "a table of timings"), input),
                        std::back_inserter(timings));
      continue;
    }
    hold_recording(input);
    const std::vector<mpi::Profile> runs = mpi::read_profiles(input);
    for (const mpi::Profile& run : runs) {
      std::ranges::for_each(run.notes, say);
      programs.insert(run.program);
    }
    std::ranges::copy(mpi::timings_of(runs, input), std::back_inserter(recorded));
  }
  add_unreached_sites(recorded);
  timings.insert(timings.end(), recorded.begin(), recorded.end());
  unify_sites(timings);
  if (programs.size() > 1)
    say("the runs are of programs with different names, and are fitted as one");
  if (!options.cluster.empty()) {
    const machines::Link link = mpi::fit_link(timings);
    deliver(report::link_text(link), stdout,
            {{options.cluster, [&] { return report::cluster_file(link); }}});
    return 0;
  }
  const mpi::Fit result = mpi::fit(timings, options.fit);
  deliver(report::fit_text(result, style_for(stdout)), stdout,
          options.files.forms(
              [&] { return report::fit_json(result); }, [&] { return report::fit_html(result); },
              [&](report::ImageFormat format) { return report::fit_plot(result, format); }));
  return 0;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<FitCommand>();
  flags.list({"input", "", "recordings of a `--for mpi-time` program, or CSV files"},
             options->inputs);
  flags.require("input");
  flags.list({"-n,--ranks", "N", "where to evaluate the formulas (twice the largest run)"},
             options->ranks, true);
  flags.number({"--up-to", "N", "fit only runs up to so many ranks, and test on the others"},
               options->fit.up_to, 1, 1e9);
  flags.choice({"--family", "NAME", "extended, or profpred for PROFPRED's curves (extended)"},
               {"extended", "profpred"},
               [=](size_t index) { options->fit.family = static_cast<mpi::Family>(index); });
  flags.text(
      {"--cluster", "FILE", "fit a latency and a bandwidth instead, and write a cluster's file"},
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
          "  perfcast mpi fit ping_pong.rec --cluster ours.toml",
          declare};
}

}  // namespace perfcast::cli
