// A network's figures, from the output of the OSU Micro-Benchmarks.

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "mpi/fit/fit.h"

namespace perfcast::mpi {

bool is_osu_output(std::string_view text) { return text.find("# OSU ") != std::string::npos; }

NetworkFit read_osu(std::string_view text) {
  using Table = std::map<uint64_t, double>;  // by bytes
  Table microseconds;
  Table megabytes_per_second;
  Table* table = nullptr;
  for (const std::string& line : base::split(text, '\n')) {
    if (is_osu_output(line)) {
      const bool is_latency = line.find("MPI Latency Test") != std::string::npos;
      base::require(is_latency || line.find("MPI Bandwidth Test") != std::string::npos,
                    "'{}' is the heading of a benchmark other than osu_latency or osu_bw",
                    base::printable(line));
      table = is_latency ? &microseconds : &megabytes_per_second;
    }
    uint64_t bytes = 0;
    double value = 0;
    if (std::istringstream row(line); table != nullptr && row >> bytes >> value && value > 0) {
      base::require(row.peek() != ',', "'{}' has a decimal comma; write a point",
                    base::printable(line));
      (*table)[bytes] = value;
    }
  }
  base::require(microseconds.size() >= 2,
                "the output of osu_latency is needed, with two or more sizes");
  const double latency = microseconds.begin()->second;
  if (megabytes_per_second.empty()) {
    const auto [bytes, longest] = *microseconds.rbegin();
    base::require(longest > 2 * latency,
                  "these messages are too small to show a bandwidth; add the output of osu_bw");
    return {{latency, 1e-3 * bytes / (longest - latency)}, std::nullopt, true};
  }
  const double best =
      std::ranges::max_element(megabytes_per_second, {}, &Table::value_type::second)->second;
  NetworkFit network{{latency, best / 1000}, std::nullopt, true};
  // A stream of small messages is limited by what each costs its sender. Rates have two decimals.
  const auto small = megabytes_per_second.lower_bound(8);
  if (small != megabytes_per_second.end() && small->first <= 64)
    network.overhead_us =
        std::clamp(small->first / small->second, 0.01, std::max(0.01, latency / 2));
  return network;
}

}  // namespace perfcast::mpi
