// Runs a `--for mpi-predict` program for each number of ranks, and simulates it on each cluster.

#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/app.h"
#include "base/messages.h"
#include "base/progress.h"
#include "base/text.h"
#include "mpi/simulate/simgrid.h"
#include "mpi/simulate/simulate.h"

namespace perfcast::mpi {
namespace {

struct RunFailed : base::Error {
  RunFailed(const std::string& message, int code) : Error(message), code(code) {}
  int code;  // the program's exit status; 0 after a signal
};

Trace run_program(const PredictRequest& request, uint32_t ranks, const machines::Cluster& cluster) {
  const base::TemporaryDirectory scratch;
  const base::Path file = scratch.path() / "trace";
  std::string hints;
  for (const auto& [place, count] : request.hints) hints += fmt::format("{}={}\n", place, count);
  base::Command command{
      request.argv,
      {{"MPI_SIZE", std::to_string(ranks)},
       {"MPI_RANK", "0"},
       {"PERFCAST_MPI_TRACE", file},
       {"PERFCAST_PRUNE", request.prune ? "1" : "0"},
       {"PERFCAST_ITERATIONS", hints},
       {"PERFCAST_EAGER_BYTES", std::to_string(cluster.eager_bytes)},
       {"PERFCAST_LATENCY_NS", fmt::format("{:.0f}", cluster.network.latency_us * 1e3)},
       {"PERFCAST_BYTES_PER_SECOND",
        fmt::format("{:.0f}", std::clamp(cluster.network.gb_per_second * 1e9, 1.0, 1e19))},
       {"PERFCAST_RANKS_PER_NODE", std::to_string(cluster.ranks_per_node)}},
      {{STDOUT_FILENO, STDERR_FILENO}}};
  constexpr std::string_view mark = "{ranks}";
  for (std::string& word : command.argv) {
    for (size_t at = word.find(mark); at != std::string::npos; at = word.find(mark))
      word.replace(at, mark.size(), std::to_string(ranks));
  }
  const base::ExitStatus status = base::run_in_foreground(command);
  if (!status.ok()) {
    throw RunFailed(
        fmt::format("there is no prediction for {} ranks ({}){}", ranks, status.describe(),
                    status.signal != 0 ? "; all ranks share this machine's memory" : ""),
        status.code);
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rb"),
                                                               std::fclose);
  Trace trace;
  base::require(stream && TraceFile(stream.get(), false).transfer(trace),
                "{} left no trace that this perfcast can read; build it again", request.argv[0]);
  return trace;
}

// Clusters on which the ranks would behave alike share one run, and so the same compute times.
bool can_share_run(const machines::Cluster& a, const machines::Cluster& b, const Trace& trace) {
  const bool polls = std::ranges::count(trace.notes, Note::Kind::polling, &Note::kind) > 0;
  return a.eager_bytes == b.eager_bytes && a.ranks_per_node == b.ranks_per_node &&
         (!polls || (a.network.latency_us == b.network.latency_us &&
                     a.network.gb_per_second == b.network.gb_per_second));
}

void compare_sites(Prediction& prediction, const Prediction& baseline) {
  std::map<std::pair<std::string_view, std::string_view>, double> seconds;
  for (const SiteResult& site : baseline.sites)
    seconds[{site.place, site.call}] = site.times.in_mpi();
  for (SiteResult& site : prediction.sites) {
    site.baseline_seconds = seconds[{site.place, site.call}];
    const double share = site.times.in_mpi() / prediction.seconds;
    site.stops_scaling = share >= 0.05 && share >= 1.5 * site.baseline_seconds / baseline.seconds;
  }
}

// Each run reads stdin anew from `stdin_offset`.
void add_predictions(std::vector<ScalingStudy>& studies, uint32_t ranks,
                     const PredictRequest& request, off_t stdin_offset) {
  Trace trace;
  for (size_t i = 0; i < studies.size(); ++i) {
    auto& [cluster, predictions] = studies[i];
    const auto began = std::chrono::steady_clock::now();
    {
      base::Progress progress;
      if (i == 0 || !can_share_run(cluster, studies[i - 1].cluster, trace)) {
        progress.show(fmt::format("running {} ranks", ranks));
        ::lseek(STDIN_FILENO, stdin_offset, SEEK_SET);
        trace = run_program(request, ranks, cluster);
      }
      progress.show(fmt::format("simulating {} ranks", ranks));
      predictions.push_back(simulate(trace, cluster));
    }
    predictions.back().prediction_seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    compare_sites(predictions.back(), predictions.front());
    if (!request.simgrid.empty())
      export_simgrid(trace, cluster, base::Path(request.simgrid) / std::to_string(ranks));
  }
}

}  // namespace

PredictResult predict(const PredictRequest& request) {
  PredictResult result{fmt::to_string(fmt::join(request.argv, " ")), request.prune,
                       request.ranks.size() * request.clusters.size() > 1};
  for (const machines::Cluster& cluster : request.clusters) result.studies.push_back({cluster});
  const off_t stdin_offset = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
  pollfd piped{STDIN_FILENO, POLLIN};
  base::require<base::UsageError>(
      !result.several || stdin_offset >= 0 || ::isatty(STDIN_FILENO) == 1 ||
          ::poll(&piped, 1, 100) <= 0 || (piped.revents & POLLIN) == 0,
      "only the first of several runs would get the input from a pipe; save it, and use < FILE");
  for (const uint32_t ranks : request.ranks) {
    try {
      add_predictions(result.studies, ranks, request, stdin_offset);
    } catch (const base::SpawnError& error) {
      throw base::AppNotStarted(error);
    } catch (const base::Error& error) {
      // The other predictions may have taken long, and are still valid.
      base::say(error.what());
      const auto* failed = dynamic_cast<const RunFailed*>(&error);
      result.exit_status = failed != nullptr && failed->code != 0 ? failed->code : 1;
    }
  }
  std::erase_if(result.studies, [](const ScalingStudy& one) { return one.predictions.empty(); });
  return result;
}

void require_prediction(const base::Path& program) {
  base::require(
      base::read_file(program).find("PERFCAST_RANKS_PER_NODE") != std::string::npos,
      "{} was not built by `perfcast cc --for mpi-predict`; name that program, without mpirun",
      program.string());
}

std::vector<uint32_t> parse_rank_counts(const std::vector<std::string>& words) {
  std::set<uint32_t> counts;
  for (const std::string& word : words) {
    const uint64_t count = base::parse_count(word).value_or(0);
    base::require<base::UsageError>(count >= 1 && count <= 1 << 20,
                                    "-n: '{}' is not a number of ranks from 1 to 1048576", word);
    counts.insert(count);
  }
  return {counts.begin(), counts.end()};
}

}  // namespace perfcast::mpi
