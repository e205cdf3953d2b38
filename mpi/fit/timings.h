// Measured times of call sites, from recordings or from a table.
#pragma once

#include <optional>
#include <string_view>

#include "mpi/profile/profile.h"

namespace perfcast::mpi {

// What one rank spent at one site in one run.
struct Timing {
  std::string site;
  uint32_t ranks = 0;
  std::string run;
  double seconds = 0;
  std::optional<double> bytes;
  std::optional<double> calls;
};

// The means over each run's ranks.
std::vector<Timing> timings_of(const std::vector<Profile>& runs, const std::string& name);

// A recorded run took no time at the sites that only other runs reached.
void add_unreached_sites(std::vector<Timing>& recorded);

// UTF-8 with the columns site, ranks, run and seconds, and perhaps bytes and calls, as spreadsheets
// save it. At most 64 MiB. Throws base::Error, naming `file` and the line.
std::vector<Timing> read_timings(std::string_view text, const std::string& file);

// Sites that differ only in letter case become one, unless some run has them both.
void unify_sites(std::vector<Timing>& timings);

}  // namespace perfcast::mpi
