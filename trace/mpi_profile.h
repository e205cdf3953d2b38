// What one rank of a `--for mpi-time` program records, from MPI_Init to MPI_Finalize. It is one
// JSON file in a recording's mpi/ folder; docs/formats/json.md has the keys.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/files.h"

namespace perfcast::trace {

inline constexpr const char* mpi_folder = "mpi";

struct MpiTraffic {
  uint64_t messages = 0;
  uint64_t bytes = 0;
};

struct MpiSite {
  std::string call;
  std::string place;        // "file:line"; empty if only the return address is known
  std::string object;       // without a place: the program or library that holds the call
  int64_t object_time = 0;  // when that was last modified
  uint64_t address = 0;     // of the call, within that
  uint64_t calls = 0;
  uint64_t bytes = 0;
  double seconds = 0;
  std::map<uint32_t, MpiTraffic> sent;  // point to point, by the receiver's rank in the world
};

struct MpiProfile {
  std::string run;  // the same for all ranks of one run; later runs sort later
  std::string program;
  uint32_t rank = 0;
  uint32_t ranks = 0;
  double seconds = 0;
  std::optional<uint64_t> instructions;
  std::vector<MpiSite> sites;
  // These two may be absent from a file.
  std::optional<bool> alone;  // whether only this rank was to be recorded
  MpiTraffic sent_outside;    // to processes of another world, such as spawned ones
};

// The profiles of one run, sorted by rank.
using MpiRun = std::vector<MpiProfile>;

// These throw base::Error. Between the first two calls, a marker file shows that the run goes on.
void begin_mpi_run(const base::Path& recording, const MpiProfile& profile);
void write_mpi_profile(const base::Path& recording, const MpiProfile& profile);

bool has_mpi_profiles(const base::Path& recording);
// A run that never reached MPI_Finalize has no profiles.
struct MpiRunFiles {
  std::string run;
  std::vector<base::Path> profiles;
};
// The oldest first; there is at least one.
std::vector<MpiRunFiles> list_mpi_runs(const base::Path& recording);
// Fails unless the run has a file for each rank that was to be recorded.
MpiRun read_mpi_run(const base::Path& recording, const MpiRunFiles& files);

}  // namespace perfcast::trace
