// The runs of a `--for mpi-time` recording, summed over the ranks that were recorded.
#pragma once

#include "trace/mpi_profile.h"

namespace perfcast::mpi {

struct ProfileSite {
  std::string place;
  std::string call;
  uint64_t calls = 0;
  uint64_t bytes = 0;
  size_t peers = 0;    // the most that one rank sends to from here
  double seconds = 0;  // the mean over the ranks
  double most_seconds = 0;
};

struct ProfileRank {
  uint32_t rank = 0;
  double seconds = 0;
  double mpi_seconds = 0;
  std::optional<uint64_t> instructions;
  trace::MpiTraffic total;
  std::map<uint32_t, trace::MpiTraffic> sent;
};

struct Profile {
  std::string program;
  uint32_t ranks = 0;
  std::vector<ProfileRank> per_rank;
  std::vector<ProfileSite> sites;  // the costliest first
  std::vector<std::string> notes;
};

// The oldest first. Return addresses are looked up in their programs. These throw base::Error,
// also for a run with a part missing.
std::vector<Profile> read_profiles(const base::Path& recording);
Profile read_last_profile(const base::Path& recording);

}  // namespace perfcast::mpi
