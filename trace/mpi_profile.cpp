#include "trace/mpi_profile.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "trace/recording/folder.h"
#include "trace/recording/recording.h"

namespace perfcast::trace {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MpiTraffic, messages, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MpiSite, call, place, object, object_time, address, calls, bytes,
                                   seconds, sent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MpiProfile, run, program, rank, ranks, seconds, instructions,
                                   sites)

namespace {

namespace fs = std::filesystem;

constexpr uint64_t most_bytes = 256 << 20;
constexpr uint32_t most_ranks = 1 << 24;

MpiProfile read_one(const base::Path& recording, const base::Path& name) {
  StoredFile file(recording, name);
  const std::string path = file.path();
  base::require(file.size() <= most_bytes, "{} is over 256 MiB, and so no MPI profile", path);
  std::string buffer(file.size(), '\0');
  try {
    const auto profile = base::parse_json(file.read(buffer)).get<MpiProfile>();
    const auto is_sound = [&](const MpiSite& site) {
      return site.seconds >= 0 && (site.sent.empty() || site.sent.rbegin()->first < profile.ranks);
    };
    base::require(profile.rank < profile.ranks && profile.ranks <= most_ranks &&
                      std::ranges::all_of(profile.sites, is_sound),
                  "a rank or a time in it is impossible");
    return profile;
  } catch (const std::exception& error) {
    base::fail("{} is damaged; remove it to read the other ranks: {}", path, error.what());
  }
}

}  // namespace

void write_mpi_profile(const base::Path& recording, const MpiProfile& profile) {
  create_recording(recording);
  std::error_code told_by_the_write;
  fs::create_directory(recording / mpi_folder, told_by_the_write);
  base::replace_file(recording / mpi_folder / fmt::format("{}-{}.json", profile.run, profile.rank),
                     base::to_text(base::Json(profile)));
}

bool has_mpi_profiles(const base::Path& recording) {
  std::error_code absent;
  return fs::is_directory(recording / mpi_folder, absent);
}

std::vector<MpiProfile> read_mpi_profiles(const base::Path& recording) {
  check_format(recording);
  std::vector<MpiProfile> profiles;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(recording / mpi_folder, absent)) {
    const base::Path name = entry.path().filename();
    if (name.extension() == ".json" && !name.string().starts_with('.'))
      profiles.push_back(read_one(recording, mpi_folder / name));
  }
  base::require(!profiles.empty(),
                "{} has no MPI profile; build with `perfcast cc --for mpi-time`, and let the "
                "program reach MPI_Finalize",
                recording.string());
  std::ranges::sort(profiles, {},
                    [](const MpiProfile& one) { return std::tie(one.run, one.ranks, one.rank); });
  return profiles;
}

}  // namespace perfcast::trace
