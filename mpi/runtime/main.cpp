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

#include "mpi/report/notes.h"
#include "mpi/runtime/objects.h"

extern "C" {
uint8_t perfcast_hinted = 0;
uint64_t perfcast_hints[perfcast::mpi::max_hints];
[[noreturn]] void perfcast_exit(int status);
}

namespace perfcast::mpi {
namespace {

constexpr uint64_t max_ranks = 1 << 20;

std::vector<std::string> arguments;

uint64_t number(const char* name, uint64_t least, uint64_t most, uint64_t otherwise) {
  const char* text = std::getenv(name);
  if (text == nullptr) return otherwise;
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), value);
  if (error != std::errc() || *end != '\0' || value < least || value > most) {
    abort_run(std::string(name) + "=" + text + " is not a whole number from " +
              std::to_string(least) + " to " + std::to_string(most));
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
  Trace& trace = world().trace;
  std::map<std::string, uint64_t> changed = changed_hints();
  const char* next = perfcast_description;
  const auto word = [&] {
    std::string text = next;
    next += text.size() + 1;
    return text;
  };
  for (size_t hints = 0; *next != '\0';) {
    const std::string record = word();
    const std::string place = word();
    const std::string text = word();
    uint64_t value = std::stoull(word());
    if (record == "region") {
      trace.regions.push_back({text, place});
    } else if (record == "hint") {
      std::erase_if(changed, [&](const auto& entry) {
        const bool same = is_named_by(place, entry.first);
        if (same) value = entry.second;
        return same;
      });
      perfcast_hints[hints++] = value;
      if (prune) trace.notes.push_back({Note::Kind::hinted_loop, place, std::to_string(value)});
    } else if (record == "one rank") {
      if (world().options.ranks > 1) abort_run(text);
    } else if (const Note::Kind kind{static_cast<uint8_t>(value)};
               kind != Note::Kind::float_test || prune) {
      trace.notes.push_back({kind, place, text});
    }
  }
  if (!changed.empty()) {
    abort_run("the program has no hint at " + changed.begin()->first +
              "; give one when it is linked, with `perfcast cc --iterations`");
  }
}

// Pruned ranks print nonsense, so output is shown only after a failure. Returns the real stdout.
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
}  // namespace perfcast::mpi

int main(int argc, char** argv) {
  using namespace perfcast::mpi;
  arguments.assign(argv, argv + argc);
  Options& options = world().options;
  Trace& trace = world().trace;
  const char* file = std::getenv("PERFCAST_MPI_TRACE");
  options.ranks = number("MPI_SIZE", 1, max_ranks, 1);
  const uint32_t chosen = number("MPI_RANK", 0, options.ranks - 1, 0);
  options.measured = {chosen};
  // Rank 0 is often special, or in a corner of the grid, so an inner rank is measured too.
  const uint32_t inner = options.ranks * 5 / 8;
  if (file != nullptr && inner != chosen) options.measured.push_back(inner);
  options.prune = number("PERFCAST_PRUNE", 0, 1, 1) != 0;
  options.eager_bytes = number("PERFCAST_EAGER_BYTES", 0, UINT64_MAX, options.eager_bytes);
  options.ranks_per_node = number("PERFCAST_RANKS_PER_NODE", 1, max_ranks, 1);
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
  set_up_private_files();
  start_sampling();
  run_ranks(rank_body);
  stop_sampling();
  remove_private_files();

  if (file != nullptr) {
    if (result == nullptr || !TraceFile(result, true).transfer(trace) || std::fclose(result) != 0)
      abort_run(std::string("cannot write the trace to ") + file + ": " + std::strerror(errno));
    return 0;
  }
  const uint64_t count = trace.ranks[chosen].instructions;
  std::fprintf(output, "rank %u of %u: %" PRIu64 " IR instructions, %.4g a second\n", chosen,
               options.ranks, count, static_cast<double>(count) / trace.measured_seconds);
  for (const Note& note : trace.notes) {
    if (note.group() == Note::Group::assumption)
      std::fprintf(stderr, "perfcast: %s: %s\n", note.place.c_str(), note_text(note).c_str());
  }
  return std::fflush(output) == 0 ? 0 : 1;
}
