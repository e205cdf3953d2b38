#include "mpi/simulate/run.h"

#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/process.h"

namespace perfcast::mpi {

void require_prediction(const base::Path& program) {
  base::require(
      base::read_file(program).find("PERFCAST_RANKS_PER_NODE") != std::string::npos,
      "{} was not built by `perfcast cc --for mpi-predict`; name that program, without mpirun",
      program.string());
}

Trace run_ranks(const RunOptions& options, uint32_t ranks, const machines::Cluster& cluster) {
  const base::TemporaryDirectory scratch;
  const base::Path file = scratch.path() / "trace";
  std::string hints;
  for (const auto& [place, count] : options.hints) hints += fmt::format("{}={}\n", place, count);
  base::Command command{
      options.argv,
      {{"MPI_SIZE", std::to_string(ranks)},
       {"MPI_RANK", "0"},
       {"PERFCAST_MPI_TRACE", file},
       {"PERFCAST_PRUNE", options.prune ? "1" : "0"},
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
  base::require(stream && trace::MpiTraceFile(stream.get(), false).transfer(trace),
                "{} left no trace that this perfcast can read; build it again", options.argv[0]);
  return trace;
}

}  // namespace perfcast::mpi
