// What libtrace.so costs an app that launches one small kernel 100,000 times, and how large the
// recording gets. Usage: record_overhead [ROUNDS]. Exits with 3 if the cost is above 10%.
//
// Whole processes are timed, in turn with and without the library, so that a drift in the
// machine's speed falls on both.
#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "trace/recording/recording.h"

namespace {

using namespace perfcast;

constexpr uint64_t launches = 100'000;
constexpr double allowed_ratio = 1.10;

struct Run {
  double seconds = 0;
  uint64_t recording_bytes = 0;
};

Run run(const char* scenario, uint64_t count, bool recorded) {
  const base::TemporaryDirectory folder;
  base::Command command{
      {base::install_root() / "tests/recorded_app", scenario, std::to_string(count)}};
  if (recorded) {
    command.environment = {{"LD_PRELOAD", base::install_root() / "lib/libtrace.so"},
                           {"PERFCAST_OUTPUT", folder.path()}};
  }
  const auto start = std::chrono::steady_clock::now();
  const base::Output output = base::run_and_capture(command);
  Run result{std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  base::require(output.status.ok(), "the app failed: {}", output.err);
  if (!recorded) return result;

  const trace::Recording recording = trace::open_recording(folder.path());
  base::require(recording.problems.empty() && recording.launch_totals.at(0).launches == count,
                "the recording does not count all {} launches", count);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
    if (entry.is_regular_file()) result.recording_bytes += entry.file_size();
  }
  return result;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double compare(const char* scenario, const char* title, uint64_t rounds) {
  std::vector<double> native;
  std::vector<double> recorded;
  std::vector<double> ratios;
  for (uint64_t round = 0; round < rounds; ++round) {
    for (const bool with_library : {round % 2 == 0, round % 2 != 0}) {
      (with_library ? recorded : native).push_back(run(scenario, launches, with_library).seconds);
    }
    ratios.push_back(recorded.back() / native.back());
  }
  const auto [lowest, highest] = std::minmax_element(ratios.begin(), ratios.end());
  fmt::print(
      "{:<22} native {:.3f} s, recorded {:.3f} s, ratio {:.3f} ({:.2f} to {:.2f} in {} rounds)\n",
      title, median(native), median(recorded), median(ratios), *lowest, *highest, rounds);
  return median(ratios);
}

}  // namespace

int main(int argc, char** argv) try {
  const uint64_t rounds = argc > 1 ? base::parse_count(argv[1]).value_or(0) : 11;
  base::require(rounds > 0, "usage: record_overhead [ROUNDS]");
  run("repeat", 1, false);  // fills the driver's kernel cache
  fmt::print("{} launches, medians\n", base::with_commas(launches));
  // These runs are short, and the driver's threads make them erratic.
  const double queued = compare("repeat", "one wait at the end:", 5 * rounds);
  const double waited = compare("repeat-and-wait", "a wait after each:", rounds);
  for (const uint64_t count : {launches / 5, launches, 5 * launches}) {
    fmt::print("recording of {} launches: {}\n", base::with_commas(count),
               base::format_bytes(run("repeat", count, true).recording_bytes));
  }
  return std::max(queued, waited) <= allowed_ratio ? 0 : 3;
} catch (const std::exception& error) {
  std::fprintf(stderr, "record_overhead: %s\n", error.what());
  return 1;
}
