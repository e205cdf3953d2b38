// The `main` of a `--for mpi-predict` program. docs/mpi-predict.md lists its variables.

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cinttypes>
#include <cstring>
#include <sstream>

#include "mpi/runtime/objects.h"

extern "C" {
uint8_t perfcast_hinted = 0;
uint64_t perfcast_hints[perfcast::instrument::most_hints];
[[noreturn]] void perfcast_exit(int status);
}

namespace perfcast::instrument {
namespace {

constexpr uint64_t most_ranks = 1 << 20;

std::vector<std::string> arguments;

uint64_t number(const char* name, uint64_t least, uint64_t most, uint64_t otherwise) {
  const char* text = std::getenv(name);
  if (text == nullptr) return otherwise;
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), value);
  if (error != std::errc() || *end != '\0' || value < least || value > most) {
    stop(std::string(name) + "=" + text + " is not a whole number from " + std::to_string(least) +
         " to " + std::to_string(most));
  }
  return value;
}

// "FILE:LINE=COUNT", a line for each.
std::map<std::string, uint64_t> changed_hints() {
  const char* text = std::getenv("PERFCAST_ITERATIONS");
  std::istringstream lines(text != nullptr ? text : "");
  std::map<std::string, uint64_t> counts;
  for (std::string line; std::getline(lines, line);) {
    const size_t sign = line.rfind('=');
    counts[line.substr(0, sign)] = std::strtoull(line.c_str() + sign + 1, nullptr, 10);
  }
  return counts;
}

void read_description(bool prune) {
  using Kind = Trace::Note::Kind;
  Trace& trace = world().trace;
  std::map<std::string, uint64_t> changed = changed_hints();
  const char* next = perfcast_description;
  const auto word = [&] {
    std::string text = next;
    next += text.size() + 1;
    return text;
  };
  for (size_t hints = 0; *next != '\0';) {
    const std::array record{word(), word(), word()};
    if (record[0] == "region") {
      trace.regions.push_back({record[1], record[2]});
    } else if (record[0] == "hint") {
      uint64_t& count = perfcast_hints[hints++] = std::stoull(record[2]);
      std::erase_if(changed, [&](const auto& entry) {
        const bool same = ("/" + record[1]).ends_with("/" + entry.first);
        if (same) count = entry.second;
        return same;
      });
      if (prune) {
        trace.notes.push_back({Kind::assumption, record[1],
                               "the loop's convergence test passes in iteration " +
                                   std::to_string(count) + ", as hinted"});
      }
    } else if (record[0] == "one rank") {
      if (world().options.ranks > 1) stop(record[2]);
    } else if (record[0] != "kept" || prune) {
      trace.notes.push_back({record[0] == "kept"         ? Kind::kept
                             : record[0] == "assumption" ? Kind::assumption
                                                         : Kind::not_modelled,
                             record[1], record[2]});
    }
  }
  if (!changed.empty()) {
    stop("the program has no hint at " + changed.begin()->first +
         "; give one when it is linked, with `perfcast cc --iterations`");
  }
}

// Pruned ranks print nonsense, so output is shown only after a failure. Gives the real stdout.
std::FILE* hide_output() {
  std::FILE* real = ::fdopen(::dup(STDOUT_FILENO), "w");
  const int log = ::memfd_create("output", 0);
  ::dup2(log, STDOUT_FILENO);
  world().on_failure = [log] {
    std::array<char, 1500> tail{};
    const off_t size = ::lseek(log, 0, SEEK_END);
    if (::pread(log, tail.data(), tail.size() - 1,
                std::max<off_t>(0, size - std::ssize(tail) + 1)) > 0)
      std::fprintf(stderr, "perfcast: the program's last output, perhaps of pruned ranks:\n%s\n",
                   tail.data());
  };
  return real;
}

void rank_body() {
  std::vector<std::string> words = arguments;
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  optind = opterr = 1;
  perfcast_construct();
  perfcast_exit(perfcast_main(words.size(), argv.data(), environ));
}

}  // namespace
}  // namespace perfcast::instrument

int main(int argc, char** argv) {
  using namespace perfcast::instrument;
  arguments.assign(argv, argv + argc);
  Options& options = world().options;
  Trace& trace = world().trace;
  const char* file = std::getenv("PERFCAST_MPI_TRACE");
  options.ranks = number("MPI_SIZE", 1, most_ranks, 1);
  const uint32_t chosen = number("MPI_RANK", 0, options.ranks - 1, 0);
  options.measured = {chosen};
  // The first rank is often special, or in a corner.
  const uint32_t inner = options.ranks * 5 / 8;
  if (file != nullptr && inner != chosen) options.measured.push_back(inner);
  options.prune = number("PERFCAST_PRUNE", 0, 1, 1) != 0;
  options.eager_bytes = number("PERFCAST_EAGER_BYTES", 0, UINT64_MAX, options.eager_bytes);
  options.ranks_per_node = number("PERFCAST_RANKS_PER_NODE", 1, most_ranks, 1);
  options.latency = 1e-9 * number("PERFCAST_LATENCY_NS", 0, UINT64_MAX, 1e9 * options.latency);
  options.bytes_per_second =
      number("PERFCAST_BYTES_PER_SECOND", 1, UINT64_MAX, options.bytes_per_second);
  perfcast_hinted = options.prune ? 1 : 0;
  trace.ranks.resize(options.ranks);
  trace.sites = {{"", "its start"}};
  trace.measured_ranks = options.measured;
  read_description(options.prune);

  std::FILE* output = options.prune ? hide_output() : stdout;
  ::mallopt(M_MMAP_MAX, 0);  // or each large array would take one of the process's mappings
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  ::setenv("OMP_NUM_THREADS", "1", 1);
  std::FILE* result = file != nullptr ? std::fopen(file, "wb") : nullptr;
  create_world_communicator();
  shelter_files();
  start_sampling();
  run_ranks(rank_body);
  stop_sampling();
  remove_sheltered_files();

  if (file != nullptr) {
    if (result == nullptr || !perfcast::trace::MpiTraceFile(result, true).transfer(trace) ||
        std::fclose(result) != 0)
      stop(std::string("cannot write the trace to ") + file + ": " + std::strerror(errno));
    return 0;
  }
  const uint64_t count = trace.ranks[chosen].instructions;
  std::fprintf(output, "rank %u of %u: %" PRIu64 " IR instructions, %.4g a second\n", chosen,
               options.ranks, count, static_cast<double>(count) / trace.measured_seconds);
  for (const Trace::Note& note : trace.notes) {
    if (note.kind == Trace::Note::Kind::assumption)
      std::fprintf(stderr, "perfcast: %s: %s\n", note.place.c_str(), note.text.c_str());
  }
  return std::fflush(output) == 0 ? 0 : 1;
}
